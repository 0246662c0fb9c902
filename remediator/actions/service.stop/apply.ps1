param([string]$Name, [double]$Timeout)

if ($Plan.data.resource) {
    Set-ResourceState $Plan.data.resource 'offline' $Timeout
    return @{ summary = "Took the cluster resource $($Plan.data.resource) offline." }
}
$services = @($Plan.data.stop | ForEach-Object { Find-NodeService $_ })
$asked = @()
try {
    foreach ($service in $services) {
        # Noted first: one that is slow to stop still needs starting again.
        $asked += $service.Name
        Stop-NodeService $service $Timeout $false
    }
} catch {
    $failure = New-Failure @("$_") @(Get-ServiceStates $services)
    $failure.undo = @($Plan.undo | Where-Object { $asked -contains $_.parameters.name })
    return $failure
}
@{ summary = "Stopped $($Plan.data.stop -join ', ')." }
