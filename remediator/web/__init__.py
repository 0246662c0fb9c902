"""The web console, the API and the metrics. Imported only if the settings have a `web` section."""
