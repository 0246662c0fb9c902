name: approved
steps:
- action: powershell
  risk: high
  with:
    parameters:
      Case: approved
    script: param($Case) Add-Content $env:SPOOL/$Case.marks x
