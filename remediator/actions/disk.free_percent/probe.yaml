summary: The share of a disk that is free, from 0 to 100.
runs_on: gateway
every: 1m
parameters:
  drive:
    summary: >-
      A letter, or the folder where a volume is mounted. If it is left out, the fullest disk with a
      letter is read.
    default: ""
uses: [wmi]
