# yaml-language-server: $schema=schemas/settings.json
#
# A Remediator site. Every key is optional, and paths are relative to this file.
# For a secret, write ${NAME} to read an environment variable, or ${file:PATH} to read a file.
# After a change, run `remediate check`.

inventory: inventory/   # your servers
playbooks: playbooks/   # your playbooks; one with a shipped playbook's name replaces it
state: state/           # the database and keys; whoever can write here can approve anything

policy:
  # observe: the daemon detects, plans and notifies, and changes nothing.
  # act: it also makes changes. off: it does not watch.
  mode: observe
  # The highest risk that needs no approval: none, low, medium or high.
  unattended: low
  approval_timeout: 30m
  # Let one playbook act once you trust it. If several overrides match, the last one wins.
  # overrides:
  #   - {groups: [exchange], playbooks: [tracking-stall], mode: act}

# guards:
#   recurrence: {max: 3, per: 24h}   # after 3 fixes of the same incident, tell a person instead
#   maintenance:                     # no automatic change inside a window
#     - {groups: [exchange], start: "0 22 * * sat", lasts: 6h, zone: Europe/London}

# Where notices go, as apprise URLs: mail, Slack, Teams, ntfy and many more.
# notify:
#   - ${OPS_CHANNEL_URL}

# The web console, on this computer only. Alertmanager, Grafana and Zabbix send their alerts to it,
# with a token from `remediate token NAME --alerts`.
# web:
#   listen: 127.0.0.1:8470

# Who may approve. If nobody is listed, anyone who can run `remediate` may approve.
# approvers:
#   postmaster: {os_user: postmaster}
