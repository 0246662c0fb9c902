# Runs beside watch.ps1, before the first job that is given its process. True once no probe runs
# there, and none will. The watch resets Quiet before it looks at Taken, so none can start unseen.
param([string]$Shell, [int]$Milliseconds)
$shared = [AppDomain]::CurrentDomain.GetData("Remediator $Shell")
# A warm-up names no shell.
if (-not $Shell) { $shared = [Collections.Hashtable]::Synchronized(@{ Quiet = New-Object Threading.ManualResetEvent $true }) }
$shared.Taken = [Diagnostics.Stopwatch]::GetTimestamp() / [double][Diagnostics.Stopwatch]::Frequency
$shared.Quiet.WaitOne($Milliseconds, $false)
