summary: When Windows last started, in seconds since 1970 by the node's own clock.
uses: [wmi, boot]
runs_on: gateway
