name: reboot-leaky-web
groups: [web]
steps:
  - id: look
    action: powershell
    with: {file: scripts/Get-PoolHealth.ps1, parameters: {Pool: shop}}
    read_only: true
    collect: ['D:\logs\shop\*.log']
  - when: steps.look.value.MemoryMB > 4000
    steps:                     # a block: one `when` for several steps
      - action: powershell
        node: LB01
        with: {file: scripts/Set-Member.ps1, parameters: {Server: "{{ node.name }}", Enabled: false}}
      - action: node.reboot
      - {action: service.start, for_each: [WAS, W3SVC], with: {name: "{{ item }}"}}
      - wait_until: {probe: service.running, with: {name: W3SVC}, above: 0, for: 1m, timeout: 10m}
      - action: powershell     # not reached if the server does not come back, so it stays drained
        node: LB01
        with: {file: scripts/Set-Member.ps1, parameters: {Server: "{{ node.name }}", Enabled: true}}
