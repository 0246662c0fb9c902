param([string]$Server, [bool]$Enabled)
$state = if ($Enabled) { 'serving' } else { 'drained' }
Add-Content "$env:LOCALAPPDATA\Farm\$Server.txt" $state
"$Server is $state."
