name: over-unknown
steps:
- action: powershell
  idempotent: true
  retry:
    wait: 100ms
  risk: low
  with:
    parameters:
      Case: over-unknown
    script: param($Case) Add-Content $env:SPOOL/$Case.marks x
