audit:
  keys:
  - +0pVfO+rK6pRqqIFZTsH9zOeXKxNUdnm6L10o2beeGE=
policy:
  approval_timeout: 36500d
retention:
  runs: 36500d
