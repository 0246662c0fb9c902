name: unsent
steps:
- action: powershell
  risk: low
  with:
    parameters:
      Case: unsent
    script: param($Case) Add-Content $env:SPOOL/$Case.marks x
