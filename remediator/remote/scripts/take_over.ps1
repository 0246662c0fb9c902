# Runs beside watch.ps1, and asks for its process. True once no probe runs there, and none will.
# The watch resets Quiet before it looks at Wanted, so a probe cannot start unseen.
function Get-Answer {
    $shared = [AppDomain]::CurrentDomain.GetData("Remediator $($Request.Shell)")
    if (-not $shared) { return 'false' }
    $shared.Wanted = $true
    if ($shared.Quiet.WaitOne(400, $false)) {
        $shared.Taken = [Diagnostics.Stopwatch]::GetTimestamp() / [double][Diagnostics.Stopwatch]::Frequency
        return 'true'
    }
    $shared.Wanted = $false
    'false'
}
