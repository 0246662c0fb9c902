# yaml-language-server: $schema=../schemas/playbook.json
#
# An example to copy. To see what it would do, with nothing changed:
#   remediate --playbook example-spooler --node PRINT01 --dry-run
# To start from an alert of your monitoring, and not from a probe, write:
#   trigger: {alert: {name: ServiceDown, labels: {service: Spooler}}}

name: example-spooler
summary: The print spooler has stopped.
groups: [example]          # the daemon watches the nodes of these groups
vars: {patience: 2m}       # the inventory, or --var, can override a var
trigger: {probe: service.running, with: {name: Spooler}, below: 1, for: "{{ patience }}"}
steps:
  - {action: service.start, with: {name: Spooler}}
verify: {probe: service.running, with: {name: Spooler}, above: 0, for: 1m, timeout: 3m}
