name: plan
steps:
- action: powershell
  risk: low
  with:
    parameters:
      Case: plan
    script: param($Case) Add-Content $env:SPOOL/$Case.marks x
