$log = Get-Content "$env:LOCALAPPDATA\Shop\shop.log"
$last = $log | Select-Object -Last 1
if ((Get-WebAppPoolState shop).Value -ne 'Started') { throw $last }
$last
