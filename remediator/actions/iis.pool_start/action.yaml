summary: Starts a stopped IIS application pool.
risk: low
idempotent: true
parameters:
  name: {summary: The application pool's name., required: true}
  wait: {summary: How long it may take to start., type: duration, default: 1m}
uses: [wmi, iis]
