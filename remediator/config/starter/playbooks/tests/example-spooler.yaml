# yaml-language-server: $schema=../../schemas/test.json
#
# These tests are for the playbook with this file's name. `remediate test` contacts no server.

tests:
  - name: A spooler that stays stopped is started
    timeline:
      - {probe: service.running, reads: 0}
      - {after: service.start, probe: service.running, reads: 1}
    expect:
      incidents: 1
      actions: [{action: service.start, with: {name: Spooler}}]
      outcome: resolved

  - name: One that is back within a minute is left alone
    timeline:
      - {probe: service.running, reads: 0}
      - {at: 1m, probe: service.running, reads: 1}
    expect: {incidents: 0}

  - name: One that stops again goes to a person
    timeline:
      - {probe: service.running, reads: 0}
      - {after: service.start, probe: service.running, reads: 1}
      - {after: service.start, at: 20s, probe: service.running, reads: 0}
    expect: {actions: [service.start], outcome: escalated}
