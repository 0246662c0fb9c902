name: replanned
steps:
- action: powershell
  risk: low
  with:
    parameters:
      Case: replanned
    script: param($Case) Add-Content $env:SPOOL/$Case.marks x
