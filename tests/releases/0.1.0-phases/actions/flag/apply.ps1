param($Case, $Up)
Add-Content $env:SPOOL/$Case.marks x
if ($Up) { Set-Content $env:SPOOL/$Case.flag x } else { Remove-Item $env:SPOOL/$Case.flag }
@{ summary = 'switched' }
