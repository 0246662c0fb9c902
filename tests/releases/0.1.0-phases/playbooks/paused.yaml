groups:
- paused
name: paused
probes:
  fault:
    every: 1s
    parameters:
      Case: paused
    script: param($Case) [int](Test-Path $env:SPOOL/$Case.fault)
steps:
- action: powershell
  risk: low
  with:
    parameters:
      Case: paused
    script: param($Case) Add-Content $env:SPOOL/$Case.marks x; Remove-Item $env:SPOOL/$Case.fault
trigger:
  above: 0
  probe: fault
verify:
  below: 1
  probe: fault
