param([string]$Name, [double]$Timeout)

function New-StartCall([string]$Service) { @{ action = 'service.start'; parameters = @{ name = $Service } } }

# The service by whose name service.start would find this resource and no other, or nothing.
function Get-ResourceService($Resource, $Siblings) {
    @($ExchangeResourceTypes.psbase.Keys) + $Resource.Wmi.PrivateProperties.ServiceName | Where-Object {
        $_ -and (@(Select-ServiceResources $Siblings $_ | ForEach-Object { $_.Name }) -join '|') -eq $Resource.Name
    }
}

function Get-ResourcePlan($Resource, $Siblings) {
    $unrest = Get-GroupUnrest $Siblings
    if ($unrest) { return @{ cannot = $unrest } }
    if (-not $Resource.Up) { return @{ nothing = "The cluster resource $($Resource.Name) is $($Resource.State)." } }
    $dependents = (Get-ResourceDependents)[$Resource.Name]
    $above = @($Siblings | Where-Object { $_.Up -and $dependents -contains $_.Name })
    $undo = @(New-StartCall $Name)
    foreach ($each in $above) {
        $services = @(Get-ResourceService $each $Siblings)
        if (-not $services.Count) {
            return @{ cannot = "The cluster resource $($each.Name) would go offline with $Name, and the undo could not bring it back. Take it offline first." }
        }
        $undo += New-StartCall $services[0]
    }
    $changes = @("Take the cluster resource $($Resource.Name) offline.")
    if ($above.Count) { $changes += "These depend on it, and go offline with it: $(($above | ForEach-Object { $_.Name }) -join ', ')." }
    @{ changes = $changes; data = @{ service = $Name; resource = $Resource.Name }; undo = $undo; notes = @(Get-BackupNotes) }
}

$service = Find-NodeService $Name
if (-not $service) { return @{ cannot = "$($Node.Name) has no service named $Name." } }
$Name = $service.Name
$order = @(Get-StopOrder $service)
$names = @($order | ForEach-Object { $_.Name })
$dependents = @($names | Where-Object { $_ -ne $Name })
if ($names -contains 'ClusSvc') { return @{ cannot = "Stopping $Name would take $($Node.Name) out of its cluster. Use cluster.move." } }
$control = Get-ServiceControl $Name $dependents
if ($control.Cannot) { return @{ cannot = $control.Cannot } }
if ($control.Resource) { return Get-ResourcePlan $control.Resource $control.Siblings }
if ((Get-ServiceState $service) -eq 'Stopped') { return @{ nothing = "$Name is stopped. $($control.Elsewhere)".Trim() } }
if ($control.Elsewhere) { return @{ cannot = $control.Elsewhere } }

$wayIn = 'WinRM'
if ($Node.Via) { $wayIn = 'Winmgmt' }
if ($names -contains $wayIn) { return @{ cannot = "Stopping $Name would stop $wayIn, by which Remediator reaches $($Node.Name)." } }
$changes = @()
if ($dependents.Count) { $changes += "Stop the services that depend on ${Name}: $($dependents -join ', ')." }
$changes += "Stop the service $Name ($($service.DisplayName))."
$undo = @()
foreach ($each in $order) {
    $state = Get-ServiceState $each
    if ($state -ne 'Running') { return @{ cannot = "$($each.Name) is in the state $state, so someone or something else is at work on it." } }
    if (Test-ServiceDisabled $each) { $changes += "$($each.Name) is disabled, so the undo cannot start it again." }
    else { $undo = @(New-StartCall $each.Name) + $undo }
}
@{ changes = $changes; data = @{ service = $Name; stop = $names }; undo = $undo; notes = @(Get-BackupNotes) }
