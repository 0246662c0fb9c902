param([string]$Name)

$null = Restart-WebAppPool -Name $Name -ErrorAction Stop
$state = Get-PoolState $Name
if ('Started', 'Starting' -notcontains $state) { return @{ failed = "The application pool $Name was recycled, and is now $state. See the WAS events in the System log." } }
@{ summary = "Recycled the application pool $Name." }
