param([string]$Name)

try { $state = Get-PoolState $Name } catch { return @{ cannot = "$_" } }
if ($state -ne 'Started') { return @{ cannot = "The application pool $Name is $state, and only a started one can be recycled. To start it, use iis.pool_start." } }
@{ changes = @("Recycle the application pool $Name. What its worker keeps in memory, such as users' sessions, is lost.") }
