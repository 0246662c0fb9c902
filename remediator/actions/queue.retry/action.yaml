summary: Makes each transport queue that is waiting to retry try its next hop now.
risk: low
idempotent: true
uses: [wmi, exchange, transport]
