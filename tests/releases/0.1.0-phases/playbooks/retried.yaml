name: retried
steps:
- action: powershell
  idempotent: true
  retry:
    wait: 100ms
  risk: low
  with:
    parameters:
      Case: retried
    script: param($Case) Add-Content $env:SPOOL/$Case.marks x
