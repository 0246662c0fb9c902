summary: >-
  Back pressure on Exchange 2016 and later: 0 low, 1 medium (mail from outside is refused), 2 high.
  The reading is unknown while there is pressure and the server is in maintenance or being recovered.
every: 2m
parameters:
  resource:
    summary: disk, memory (the transport process's own), or empty for every resource.
    default: ""
uses: [wmi, exchange, recovery, transport]
