# Loaded before the other stand-ins. They all run in PowerShell 7, so they may use its syntax.

# As in PowerShell 2.0. It also keeps a Windows host's real event log and cluster out of reach.
$global:PSModuleAutoLoadingPreference = 'None'
Import-Module Microsoft.PowerShell.Utility, Microsoft.PowerShell.Management, Microsoft.PowerShell.Security -Global
$env:PSModulePath = $env:LAB_MODULES, (Join-Path $PSHOME Modules) -ne $null -join [IO.Path]::PathSeparator

# Asks the model of this server, or of $Computer, and gives its reply as JSON.
function global:Send-Lab([string]$Call, [hashtable]$Arguments, [string]$Computer, $Credential) {
    $question = @{ node = $env:LAB_NODE; computer = $Computer; call = $Call; arguments = $Arguments; credential = $null }
    if ($Credential) { $question.credential = $Credential.UserName, $Credential.GetNetworkCredential().Password }
    # A connection for each question: a stopped pipeline then leaves no answer for the next to read.
    $client = [Net.Sockets.TcpClient]::new('127.0.0.1', [int]$env:LAB_PORT)
    try {
        $json = ConvertTo-Json $question -Depth 8 -Compress
        $client.GetStream().Write([Text.Encoding]::UTF8.GetBytes("$env:LAB_TOKEN`n$json`n"))
        $line = [IO.StreamReader]::new($client.GetStream()).ReadLine()
    } finally { $client.Dispose() }
    if (-not $line) { throw "The lab's model failed on $Call." }
    $line
}

# The reply's value. A list comes back one item at a time.
function global:Invoke-Lab([string]$Call, [hashtable]$Arguments = @{}, [string]$Computer, $Credential) {
    $line = Send-Lab $Call $Arguments $Computer $Credential
    $keepText = $PSVersionTable.PSVersion -ge '7.5' ? @{ DateKind = 'String' } : @{}
    $reply = ConvertFrom-Json $line @keepText
    if ($reply.error) {
        throw [Management.Automation.ErrorRecord]::new([Exception]::new($reply.error), $reply.id, 'InvalidOperation', $null)
    }
    if ($null -ne $reply.value) { $reply.value }
}

function global:Remove-LabCommand([string]$Names) {
    foreach ($name in $Names -split '\|' -ne '') { Remove-Item "Function:$name" -ErrorAction Ignore }
}

# By ADSI provider, such as LDAP or WinNT: a block that takes (path, user, password).
$global:LabDirectories = @{}
# By full type name: a block that takes the constructor's arguments.
$global:LabTypes = @{
    'System.DirectoryServices.DirectoryEntry' = { & $LabDirectories[$args[0].Split(':')[0]] @args }
}

# Stands in for `New-Object TYPE ARGUMENTS` where only Windows has the type.
function global:New-Object {
    $make = $LabTypes["$($args[0])"] ?? $LabTypes["System.$($args[0])"]
    if (-not $make) { return , (Microsoft.PowerShell.Utility\New-Object @args) }
    $arguments = @($args[-1])
    & $make @arguments
}
