summary: Starts a service, through the cluster where it is a cluster resource.
parameters:
  name: {summary: The service's name or display name., required: true}
  timeout: {summary: How long it may take to start., type: duration, default: 5m}
uses: [wmi, waiting, services, cluster, clustered-services]
runs_on: gateway
risk: low
idempotent: true
timeout: 10m
