"""`remediate test` on results, blocks, loops, waits, other nodes, reboots and failure paths."""

import pytest

from tests.harness import TestSite

LEAKY = """
name: leaky
steps:
  - {id: look, action: powershell, with: {script: x}, read_only: true, collect: 'D:\\logs\\*.log'}
  - when: steps.look.value.MemoryMB > 4000
    steps:
      - {id: drain, action: powershell, node: LB01, with: {script: a, parameters: {Up: false}}}
      - action: node.reboot
      - {action: service.start, for_each: [WAS, W3SVC], with: {name: "{{ item }}"}}
      - wait_until: {probe: service.running, with: {name: W3SVC}, above: 0, for: 1m, timeout: 10m}
      - wait: 1h
      - {action: powershell, node: LB01, with: {script: a, parameters: {Up: true}}}
"""
SWITCH = """
name: switch
steps:
  - id: use
    action: powershell
    with: {script: use, parameters: {Name: new}}
    rollback: {action: powershell, with: {script: use, parameters: {Name: old}}}
  - {action: service.stop, with: {name: Spooler}}
  - {action: iis.pool_recycle, with: {name: shop}}
on_failure: rollback
finally:
  - {id: tidy, action: powershell, with: {script: tidy}, risk: low}
"""
ELSEWHERE = """
name: elsewhere
trigger: {event: {source: App, id: 1}}
steps:
  - {id: find, action: powershell, with: {script: find}, read_only: true}
  - {action: service.start, node: "{{ steps.find.value }}", with: {name: Spooler}}
"""
BIG = "look: {value: {MemoryMB: 4200}}"
BACK = "timeline: [{after: node.reboot, at: 3m, probe: service.running, reads: 1}]"
BROKEN = "iis.pool_recycle: {result: failed}"
OLD = "{action: powershell, with: {parameters: {Name: old}}}"
FIRST_THREE = "powershell, service.stop, iis.pool_recycle"
EVENT = "timeline: [{event: {source: App, id: 1}}], answers: {find: {output: SQL01}}"

PASSING = {
    "leaky": [
        "answers: {look: {value: {MemoryMB: 10}}}, expect: {actions: [], outcome: nothing_to_do}",
        f"answers: {{{BIG}}}, {BACK}, expect: {{outcome: done, actions: [powershell, node.reboot,"
        " {action: service.start, with: {name: WAS}}, {action: service.start, with: {name: W3SVC}},"
        " {action: powershell, with: {parameters: {Up: true}}}]}",
        f"answers: {{{BIG}}}, expect: {{outcome: failed, says: [did not hold, It leaves 4]}}",
        f"answers: {{{BIG}, node.reboot: {{result: unknown}}}},"
        " expect: {actions: [powershell, node.reboot], outcome: unknown}",
        "answers: {look: {result: failed}}, expect: {asked: [], outcome: failed}",
    ],
    "switch": [
        f"expect: {{actions: [{FIRST_THREE}, powershell], undone: [], outcome: done}}",
        f"answers: {{{BROKEN}}}, expect: {{actions: [{FIRST_THREE}, {OLD}, powershell],"
        f" undone: [service.stop, powershell], asked: [{FIRST_THREE}], outcome: failed}}",
        f"answers: {{{BROKEN}, service.stop: {{undo_result: failed}}}},"
        " expect: {undone: service.stop, says: It leaves 2 changes}",
        f"answers: {{{BROKEN}}}, timeline: [{{after: service.stop, pause: 1h}}], lasts: 2h,"
        " expect: {outcome: [blocked, done], undone: [service.stop, powershell], says: still owes}",
        "answers: {tidy: {result: failed}}, expect: {outcome: failed, undone: []}",
    ],
    "elsewhere": [
        f"{EVENT}, other_nodes: SQL01, expect: {{incidents: 1, outcome: done}}",
        f"{EVENT}, expect: {{outcome: failed, says: no node SQL01}}",
    ],
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    inventory = {"nodes": {"LB01": {}}}
    return TestSite(tmp_path_factory.mktemp("site"), inventory, LEAKY, SWITCH, ELSEWHERE)


@pytest.mark.parametrize("playbook", PASSING)
def test_what_a_test_can_say(site, playbook):
    lines = "".join(f"- {{name: t{n}, {test}}}\n" for n, test in enumerate(PASSING[playbook]))
    site.write("playbooks/tests/any.yaml", f"playbook: {playbook}\ntests:\n{lines}")
    ran = site.run("test")
    assert ran.code == 0, ran.out + ran.err
    assert f"{len(PASSING[playbook])} passed" in ran.out
