audit:
  keys:
  - ag0g2r6tpSP94LwjUqIhLziAhvqFeEgIyMAv38N+cqg=
policy:
  approval_timeout: 36500d
  mode: act
  unattended: none
retention:
  runs: 36500d
