# Before 5.0, what Write-Host writes cannot be redirected, and before 3.0 nor can the other messages.
# $RemediatorRun.Said takes them instead.
if ($PSVersionTable.PSVersion.Major -lt 5) {
    function Write-Host {
        param([Parameter(Position = 0, ValueFromPipeline = $true, ValueFromRemainingArguments = $true)]$Object,
            [switch]$NoNewline, $Separator = ' ', $ForegroundColor, $BackgroundColor)
        process { $RemediatorRun.Said.Enqueue(@('host', (@($Object | ForEach-Object { $_ }) -join $Separator), [bool]$NoNewline)) }
    }
}
if ($PSVersionTable.PSVersion.Major -lt 3) {
    function Write-Warning {
        param([Parameter(Position = 0, ValueFromPipeline = $true)][string]$Message)
        process {
            if ($WarningPreference -ne 'SilentlyContinue') { $RemediatorRun.Said.Enqueue(@('warning', $Message)) }
            if ($WarningPreference -eq 'Stop') { throw $Message }
        }
    }
    function Write-Verbose {
        param([Parameter(Position = 0, ValueFromPipeline = $true)][string]$Message)
        process { if ($VerbosePreference -ne 'SilentlyContinue') { $RemediatorRun.Said.Enqueue(@('verbose', $Message)) } }
    }
}
