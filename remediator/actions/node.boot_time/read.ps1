param()

$times = Get-BootTimes
@{ value = $times.Boot; detail = "up since $($times.Since)" }
