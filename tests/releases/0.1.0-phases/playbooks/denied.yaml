name: denied
steps:
- action: powershell
  risk: high
  with:
    parameters:
      Case: denied
    script: param($Case) Add-Content $env:SPOOL/$Case.marks x
