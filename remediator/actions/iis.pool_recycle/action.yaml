summary: >-
  Recycles a started IIS application pool, so that new requests go to a new worker process. It does
  not wait for the old worker to finish its requests.
risk: medium
parameters:
  name: {summary: The application pool's name., required: true}
uses: [wmi, iis]
