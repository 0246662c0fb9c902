summary: >-
  Restarts Windows, and waits until the node has a new boot time and is usable. It refuses while a
  cluster or a DAG needs the node.
parameters:
  reason:
    summary: The comment in the node's shutdown event. It is cut to 115 characters.
    default: a planned reboot
  delay:
    summary: How long Windows warns those who are logged on before it shuts down, from 1s to 10m.
    type: duration
    default: 5s
uses: [wmi, boot, cluster, membership, exchange, cluster-outage, lock-classes, backups]
risk: high
timeout: 30m
