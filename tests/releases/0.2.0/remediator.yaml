audit:
  keys:
  - q9sFjZx2bvv472Bt6qwNB9J9IsDIR+5Ww/yBdjD5xeE=
policy:
  approval_timeout: 36500d
  mode: act
  unattended: none
retention:
  runs: 36500d
