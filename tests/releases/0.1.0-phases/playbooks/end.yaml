name: end
steps:
- action: powershell
  risk: low
  with:
    parameters:
      Case: end
    script: param($Case) Add-Content $env:SPOOL/$Case.marks x
