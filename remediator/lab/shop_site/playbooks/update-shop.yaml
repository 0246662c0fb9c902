name: update-shop
summary: Moves a web server to the shop's new config, and reboots it while it is drained.
groups: [web]
steps:
  - action: powershell
    node: LB01
    with: {file: scripts/Set-Member.ps1, parameters: {Server: "{{ node.name }}", Enabled: false}}
    rollback:
      action: powershell
      with: &serving
        file: scripts/Set-Member.ps1
        parameters: {Server: "{{ node.name }}", Enabled: true}
  - action: powershell
    with: {file: scripts/Use-Config.ps1, parameters: {Name: new}}
    rollback:
      - {action: powershell, with: {file: scripts/Use-Config.ps1, parameters: {Name: old}}}
      - {action: iis.pool_start, with: {name: shop}}
  - {action: node.reboot, with: {reason: the shop's new config, delay: 1s}}
  - wait_until: {probe: service.running, with: {name: W3SVC}, above: 0, every: 1s, timeout: 5m}
  # A server that fails this test gets no customers until it has been rolled back.
  - {action: powershell, with: {file: scripts/Test-Shop.ps1}, read_only: true}
  - {action: powershell, node: LB01, with: *serving}
verify: {probe: iis.pool_running, with: {name: shop}, above: 0, every: 1s, timeout: 5m}
on_failure: rollback
finally:
  - {action: powershell, with: {file: scripts/Remove-Staging.ps1}, risk: low}
