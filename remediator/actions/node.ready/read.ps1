param([double]$Patience)

if (Invoke-WithWin32 { [Remediator.Win32]::IsShuttingDown() }) { return @{ value = 0; detail = 'Windows is shutting down.' } }

# A stopped Automatic service proves nothing: many start late, wait for a trigger, or stop when idle.
$pending = @(Get-NodeWmi Win32_Service "State='Start Pending' OR State='Stop Pending'" | Sort-Object Name |
        ForEach-Object { "$($_.Name) is in the state $($_.State)." }) -join ' '
$times = Get-BootTimes
if ($pending -and $times.Now - $times.Boot -lt $Patience) { return @{ value = 0; detail = $pending } }

if (Test-ClusterMember) {
    $name = Get-NodeComputerName
    try { $member = Get-ClusterMembers | Where-Object { $_.Name -eq $name } } catch { return @{ value = 0; detail = "$_" } }
    if (-not $member.Active) { return @{ value = 0; detail = "Its cluster says that it is $($member.State)." } }
}
@{ value = 1; detail = $pending }
