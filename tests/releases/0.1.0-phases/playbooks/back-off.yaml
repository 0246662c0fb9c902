name: back-off
steps:
- action: powershell
  idempotent: true
  retry:
    wait: 100ms
  risk: low
  with:
    parameters:
      Case: back-off
    script: param($Case) Add-Content $env:SPOOL/$Case.marks x; if (@(Get-Content $env:SPOOL/$Case.marks).Count
      -eq 1) { throw 'not yet' }
