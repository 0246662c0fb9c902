function global:Get-WebAppPoolState {
    [CmdletBinding()]
    param([Parameter(Position = 0)][string]$Name)
    try { [pscustomobject]@{ Value = Invoke-Lab iis.state @{ name = $Name } } } catch { $PSCmdlet.WriteError($_) }
}

function global:Start-WebAppPool {
    [CmdletBinding()]
    param([Parameter(Position = 0)][string]$Name)
    Invoke-Lab iis.start @{ name = $Name }
}

function global:Restart-WebAppPool {
    [CmdletBinding()]
    param([Parameter(Position = 0)][string]$Name)
    Invoke-Lab iis.recycle @{ name = $Name }
}
