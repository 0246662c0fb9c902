# Exchange's commands, by way of its snap-in or of its own endpoint.

# Defines them in the calling runspace, each with the parameters that the lab's model gives it.
function global:Add-LabExchangeCommands($Commands, [bool]$SnapIn) {
    foreach ($command in $Commands) {
        $parameters = @($command.parameters) + ($command.name -like 'Get-*' ? @() : '[bool]$Confirm = $true') -join ', '
        $call = "Invoke-LabExchange `$PSCmdlet $($command.name) `$PSBoundParameters `$$SnapIn (`$$($command.prompts) -and `$Confirm)"
        Set-Item "Function:global:$($command.name)" "[CmdletBinding()] param($parameters) $call"
    }
}

function global:Invoke-LabExchange($Caller, [string]$Name, $Bound, [bool]$SnapIn, [bool]$Prompts) {
    if ($Prompts) { throw 'The host cannot prompt for confirmation.' }
    $parameters = @{} + $Bound
    'Confirm', 'ErrorAction', 'WarningAction' | ForEach-Object { $parameters.Remove($_) }
    try {
        Invoke-Lab exchange.run @{ command = $Name; parameters = $parameters; snap_in = $SnapIn }
    } catch { $Caller.WriteError($_) }
}

function global:Get-PSSnapin { [CmdletBinding()] param($Name) if ($global:LabSnapIn -eq $Name) { @{ Name = $Name } } }

function global:Add-PSSnapin([string]$Name) {
    if ($global:LabSnapIn) { throw "Cannot add Windows PowerShell snap-in $Name because it is already added." }
    Add-LabExchangeCommands (Invoke-Lab exchange.snap_in @{ name = $Name }) $true
    $global:LabSnapIn = $Name
}

# The session is a real runspace in NoLanguage mode, so PowerShell itself refuses script text.
function global:New-PSSession {
    [CmdletBinding()]
    param([string]$ConnectionUri, [string]$ConfigurationName, [ValidateSet('Kerberos')]$Authentication, [pscredential]$Credential)
    $logon = $Credential ? @($Credential.UserName, $Credential.GetNetworkCredential().Password) : $null
    try {
        $commands = Invoke-Lab exchange.open @{ uri = $ConnectionUri; configuration = $ConfigurationName; credential = $logon }
    } catch {
        $failure = [Management.Automation.Remoting.PSRemotingTransportException]::new("Connecting to remote server failed: $_")
        $failure.ErrorCode = $_.FullyQualifiedErrorId.Split(',')[0]
        return $PSCmdlet.WriteError([Management.Automation.ErrorRecord]::new($failure, 'PSSessionOpenFailed', 'OpenError', $null))
    }
    $state = [initialsessionstate]::CreateDefault2()
    foreach ($function in Get-Item Function:Send-Lab, Function:Invoke-Lab, Function:Invoke-LabExchange, Function:Add-LabExchangeCommands) {
        $state.Commands.Add([Management.Automation.Runspaces.SessionStateFunctionEntry]::new($function.Name, $function.Definition))
    }
    $runspace = [runspacefactory]::CreateRunspace($state)
    $runspace.Open()
    $setup = [powershell]::Create($runspace)
    [void]$setup.AddCommand('Add-LabExchangeCommands').AddArgument($commands).AddArgument($false).Invoke()
    $setup.Dispose()
    $runspace.SessionStateProxy.LanguageMode = 'NoLanguage'
    [pscustomobject]@{ Runspace = $runspace }
}

function global:Remove-PSSession($Session) {
    $Session.Runspace.Dispose()
    Invoke-Lab exchange.close
}
