audit:
  keys:
  - 1Fxxi4YVzYu/wJj5wT3T/UB/T7KE4WWCpB32GCOnQ14=
policy:
  approval_timeout: 36500d
retention:
  runs: 36500d
