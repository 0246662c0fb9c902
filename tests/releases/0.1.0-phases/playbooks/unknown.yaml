name: unknown
steps:
- action: powershell
  risk: low
  with:
    parameters:
      Case: unknown
    script: param($Case) Add-Content $env:SPOOL/$Case.marks x
