param([string]$Reason, [double]$Delay)

# With no delay the receipt might not be written, and Windows 2003 takes no longer one.
if ($Delay -lt 1 -or $Delay -gt 600) { return @{ cannot = 'The `delay` of node.reboot must be from 1s to 10m.' } }

$times = Get-BootTimes
$notes = @("$($Node.Name) has been up since $($times.Since).")
# The plan goes stale once the node has restarted, so it cannot restart it a second time.
$data = @{ boot = $times.Boot }
if (Test-ClusterMember) {
    try {
        $causes = @(Get-OutageCauses)
        # By this the controller knows two members of a cluster that the inventory leaves out.
        $data.members = @(Get-ClusterMembers | ForEach-Object { $_.Name }) -join ', '
    } catch {
        # Only an error makes the controller hold back a password that was refused.
        if ("$_" -match '8007052E') { throw }
        return @{ cannot = "$($Node.Name) is a member of a cluster, and it is not known whether the cluster can do without it. $_" }
    }
    if ($causes.Count) { return @{ cannot = "Rebooting $($Node.Name) now would take a service down. $($causes -join ' ')" } }
    $notes += 'It is a member of a cluster, which has nothing online here and keeps its quorum without it.'
}
@{
    changes = @("Restart Windows on $($Node.Name). Programs are closed without saving, and users are logged off.")
    data = $data
    evidence = @{ clock = $times.Now }
    notes = $notes + @(Get-BackupNotes)
}
