name: queued
steps:
- action: powershell
  risk: low
  with:
    parameters:
      Case: queued
    script: param($Case) Add-Content $env:SPOOL/$Case.marks x
