name: done
steps:
- action: powershell
  risk: high
  with:
    parameters:
      Case: done
    script: param($Case) Add-Content $env:SPOOL/$Case.marks x
