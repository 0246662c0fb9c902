groups:
- approve
name: approve
probes:
  fault:
    every: 1s
    parameters:
      Case: approve
    script: param($Case) [int](Test-Path $env:SPOOL/$Case.fault)
steps:
- action: powershell
  risk: high
  with:
    parameters:
      Case: approve
    script: param($Case) Add-Content $env:SPOOL/$Case.marks x; Remove-Item $env:SPOOL/$Case.fault
trigger:
  above: 0
  probe: fault
verify:
  below: 1
  probe: fault
