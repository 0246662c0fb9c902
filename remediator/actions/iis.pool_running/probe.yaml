summary: 1 if an IIS application pool is started, else 0.
parameters:
  name: {summary: The application pool's name., required: true}
uses: [wmi, iis]
