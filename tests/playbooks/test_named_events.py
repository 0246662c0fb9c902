"""`event.data` from a test's timeline to `where`, `per`, a step and `verify`."""

from tests.harness import TestSite

PLAYBOOK = """
name: locked-out
trigger: {event: {id: 4740, where: "event.data.Count | default(0) | int > 2"}}
per: "{{ event.data.TargetUserName }}"
steps:
  - action: service.start
    with: {name: "{{ incident.event.data.TargetUserName }}-{{ incident.events[0].data.Count }}"}
verify: {event: {id: 4767, where: event.data.TargetUserName == incident.key}, timeout: 1m}
"""
TESTS = """
playbook: locked-out
tests:
  - name: by name
    timeline:
      - event: {source: A, id: 4740}
      - event: {source: A, id: 4740, data: {TargetUserName: few, Count: 2}}
      - event: {source: A, id: 4740, data: {TargetUserName: backup, Count: 3}}
      - {after: service.start, at: 5s, event: {source: A, id: 4767, data: {TargetUserName: backup}}}
    expect:
      incidents: 1
      actions: [{action: service.start, with: {name: backup-3}}]
      outcome: resolved
"""


def test_a_timelines_event_has_named_values(tmp_path):
    site = TestSite(tmp_path, {}, PLAYBOOK)
    site.write("playbooks/tests/locked-out.yaml", TESTS)
    done = site.run("test")
    assert done.code == 0 and "1 passed" in done.out, done
