# Every call is `param($Request)`, then the files that it needs, one of which has Get-Answer,
# then this. No error may leave it: some hosts cannot serialize one.
$ErrorActionPreference = 'Stop'
$ProgressPreference = 'SilentlyContinue'

function Get-Clock { ([DateTime]::UtcNow.Ticks - 621355968000000000) / 1e7 }

$Secrets = $Request.Secrets
# In the request too, where watch.ps1 can see how the call went.
$Call = $Request.Call = @{ Soiled = $false }
try {
    if ($Request.Password) {
        $Request.Node.Credential = New-Object Management.Automation.PSCredential $Request.Username, $Request.Password
        $Secrets += @{ Text = $Request.Node.Credential.GetNetworkCredential().Password; Mark = '<secret>' }
    }
    $answer = '"value":' + (Get-Answer)
} catch {
    $Call.Failed = $true
    $answer = '"error":' + (ConvertTo-Packed $_.Exception.Message)
}
$Call.Ended = [Diagnostics.Stopwatch]::GetTimestamp()
$packed = '{' + $answer + ',"soiled":' + [int]$Call.Soiled + ',"now":' + (ConvertTo-Packed (Get-Clock)) + '}'
# Not an empty array, which pypsrp cannot read.
if ($Call.Bytes.Length) { , $Call.Bytes }
# As bytes, which neither side has to escape.
, [Text.Encoding]::UTF8.GetBytes($packed)
