name: guard
steps:
- action: powershell
  risk: low
  with:
    parameters:
      Case: guard
    script: param($Case) Add-Content $env:SPOOL/$Case.marks x
