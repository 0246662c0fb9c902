name: running
steps:
- action: powershell
  risk: low
  with:
    parameters:
      Case: running
    script: param($Case) Add-Content $env:SPOOL/$Case.marks x
