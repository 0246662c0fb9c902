name: switch-config
steps:
  - action: powershell
    with: {file: scripts/Use-Config.ps1, parameters: {Name: new}}
    rollback: {action: powershell, with: {file: scripts/Use-Config.ps1, parameters: {Name: old}}}
  - {action: iis.pool_recycle, with: {name: shop}}
on_failure: rollback
finally:
  - {action: powershell, with: {file: scripts/Remove-Staging.ps1}, risk: low}
