summary: >-
  Stops a service and what depends on it, through the cluster where it is a cluster resource. Its
  undo starts what it stopped.
parameters:
  name: {summary: The service's name or display name., required: true}
  timeout: {summary: How long each service or resource may take to stop., type: duration, default: 15m}
uses: [wmi, waiting, services, cluster, clustered-services, lock-classes, backups]
runs_on: gateway
risk: high
idempotent: true
undoable: true
timeout: 1h
