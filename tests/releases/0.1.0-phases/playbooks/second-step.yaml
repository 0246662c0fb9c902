name: second-step
steps:
- action: powershell
  id: one
  risk: low
  with:
    parameters:
      Case: second-step
    script: param($Case) Add-Content $env:SPOOL/$Case.marks x
- action: powershell
  risk: high
  when: steps.one.changed
  with:
    parameters:
      Case: second-step
    script: '# The second.

      param($Case) Add-Content $env:SPOOL/$Case.marks x'
