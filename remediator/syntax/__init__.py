"""What a site's files are written in: YAML with its lines, secrets, templates and values."""
