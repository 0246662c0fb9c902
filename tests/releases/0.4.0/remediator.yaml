audit:
  keys:
  - WL1BaCm1Je+gdPzjlV+8z/rLyNnIfMZxS12M+zmDCbM=
policy:
  approval_timeout: 36500d
  mode: act
  unattended: none
retention:
  runs: 36500d
