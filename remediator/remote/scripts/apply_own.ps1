function Invoke-Work {
    if ($Request.Requires) {
        $unmet = Get-Unmet $Request.Requires
        if ($unmet) { return @{ status = 'stale'; summary = "It can no longer be done: $unmet" } }
    }
    $stepLog = New-Log
    try {
        $run = Invoke-OwnScript { Add-LogText $stepLog $args[0] $args[1] ([bool]$args[2]) }
        $text = $run.Text
        try { if ($null -eq $text) { $text = $run.Output | Out-String -Width 4096 } } catch { $text = $run.Output -join "`n" }
        $result = @{ status = 'applied'; summary = 'The script ran to its end.'; output = Limit-Text "$text".TrimEnd() $run.Cut }
        if ($run.Failure) { $result.status = 'failed'; $result.summary = $run.Failure }
        if ($run.Formatted) { $result.value = $result.output }
        elseif ($run.Data) { $result.value = $run.Data.Value }
        elseif (-not $run.Failure) {
            $result.summary += ' Its output is too large to be kept as `value`.'
            $result.value_dropped = $true
        }
        $result.log = Get-LogLines $stepLog
        $result
    } finally {
        Close-LogFile $stepLog
    }
}
