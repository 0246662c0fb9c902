audit:
  keys:
  - kQ3loC1HCb4f1opsdz65HWGXfBPxF251kPbz+F9Gsfc=
policy:
  approval_timeout: 36500d
  mode: act
  unattended: none
retention:
  runs: 36500d
