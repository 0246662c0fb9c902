audit:
  keys:
  - TIoyePWThHcGhZ32B9kUIVicO9EbSLN+OpBGDjv4xYg=
policy:
  approval_timeout: 36500d
retention:
  runs: 36500d
