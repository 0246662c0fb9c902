"""`remediate test`: what a timeline can say, what a failure shows, and mistakes in test files."""

import re
from xml.etree import ElementTree

import pytest

from tests.harness import TestSite

SPOOL = """
name: spool
vars: {most: 500, folder: 'D:\\spool'}
probes: {spooled: {script: x, parameters: {Folder: "{{ folder }}"}}}
trigger: {probe: spooled, above: "{{ most }}"}
steps:
  - {id: look, action: powershell, with: {script: a}, risk: low, idempotent: true, retry: {}}
  - id: clear
    action: powershell
    with: {script: b, parameters: {Name: "{{ steps.look.output }}"}}
    when: steps.look.output != 'none'
verify: {probe: spooled, below: 500, timeout: 1m}
"""
NIGHTLY = """
name: nightly
trigger: {schedule: "0 3 * * *"}
steps: [{action: queue.retry}]
"""
WEEKLY = """
name: weekly
trigger: {schedule: "0 3 * * mon"}
steps: [{action: service.restart, with: {name: Spooler}}]
verify: {probe: service.running, with: {name: Spooler}, above: 0, timeout: 1m}
"""
OFF_HOURS = """
name: off-hours
trigger: {all: [{schedule: "0 3 * * mon"}, {probe: queue.local, above: 100}]}
steps: [{action: service.restart, with: {name: Spooler}}]
verify: {probe: queue.local, below: 100, timeout: 1m}
"""
NO_BACKUP = """
name: no-backup
trigger: {all: [{schedule: "0 3 * * mon"}, {no_event: {source: App, id: 2}, for: 2h}]}
steps: [{action: service.restart, with: {name: Backup}}]
verify: {event: {source: App, id: 2}, timeout: 1h}
"""
GRACED = WEEKLY.replace("weekly", "graced") + "grace: 5m"
UNANSWERED = """
name: unanswered
trigger: {event: {source: App, id: 1}, not_followed_by: {source: App, id: 2}, within: 5m}
steps: [{action: queue.retry}]
verify: {no_event: {source: App, id: 1}, for: 10m, timeout: 12m}
"""
KEYED = """
name: keyed
trigger: {event: {source: App, id: 1}}
per: "{{ event.params[0] }}"
steps: [{action: queue.retry}]
"""
KEYS = ", ".join(f"{{event: {{source: App, id: 1, params: {key}}}}}" for key in "abc")
FULL = "{probe: spooled, reads: 900}"
CURED = f"timeline: [{FULL}, {{after: clear, probe: spooled, reads: 0}}]"
ONE, TWO = "event: {source: App, id: 1}", "event: {source: App, id: 2}"
WINDOW = "guards: {maintenance: [{start: '0 0 * * mon', lasts: 30m}]}"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    playbooks = SPOOL, NIGHTLY, WEEKLY, OFF_HOURS, NO_BACKUP, GRACED, UNANSWERED, KEYED
    return TestSite(tmp_path_factory.mktemp("site"), {}, *playbooks)


def run(site, playbook, tests, *flags):
    lines = "".join(f"- {{name: t{n}, {test}}}\n" for n, test in enumerate(tests))
    site.write("playbooks/tests/any.yaml", f"playbook: {playbook}\ntests:\n{lines}")
    return site.run("test", *flags)


PASSING = {
    "spool": [
        f"{CURED}, expect: {{incidents: 1, asked: powershell, outcome: resolved}}",
        f"{CURED}, vars: {{most: 1000}}, expect: {{incidents: 0}}",
        f"{CURED}, policy: {{mode: observe}}, expect: {{actions: [], outcome: planned}}",
        f"{CURED}, policy: {{mode: off}}, expect: {{incidents: 0}}",
        f"{CURED}, policy: {{unattended: high}}, expect: {{asked: [], outcome: resolved}}",
        f"{CURED}, answers: {{look: {{output: none}}}}, expect: {{actions: powershell}}",
        f"{CURED}, answers: {{look: {{output: x.tmp}}}}, expect: {{actions: [powershell,"
        " {action: powershell, with: {parameters: {Name: x.tmp}}}]}",
        f"{CURED}, answers: {{look: {{result: [failed, failed, applied]}}}}, expect:"
        " {actions: [powershell, powershell, powershell, powershell], outcome: resolved}",
        f"{CURED}, answers: {{look: {{result: failed}}}}, expect: {{outcome: failed}}",
        f"{CURED}, answers: {{clear: {{approver: deny}}}}, expect: {{outcome: denied}}",
        f"{CURED}, answers: {{clear: {{delay: 31m}}}}, expect: {{outcome: expired}}",
        f"{CURED}, {WINDOW}, expect: {{incidents: 1, outcome: [blocked, resolved]}}",
        # Nothing else changes until an unknown result is settled, even once it is healthy.
        f"timeline: [{FULL}, {{at: 5m, probe: spooled, reads: 0}},"
        " {at: 1h, probe: spooled, reads: 900}], answers: {clear: {result: unknown}},"
        " expect: {outcome: [unknown, blocked], says: one-at-a-time}",
        f"{CURED}, answers: {{look: {{result: [lost, applied]}}}}, expect: {{outcome: resolved}}",
        f"{CURED}, answers: {{look: {{result: [unknown, applied]}}}},"
        " expect: {actions: powershell, outcome: unknown}",
        "timeline: [{pause: 1h}, {at: 1m, probe: spooled, reads: 900}, {at: 9m, resume: true},"
        " {after: clear, probe: spooled, reads: 0}], expect: {outcome: [blocked, resolved]}",
        f"{CURED}, policy: {{quorum: {{high: 2}}}}, expect: {{outcome: resolved}}",
        f"{CURED}, policy: {{quorum: {{high: 2}}}}, answers: {{clear: {{approvers: 1}}}},"
        " expect: {actions: powershell, outcome: expired, says: nobody approved it in 30m}",
        f"{CURED}, nodes: 4, expect: {{incidents: 4, actions: [], says: breaker}}",
        "nodes: 4, timeline: [{node: NODE3, probe: spooled, reads: 900},"
        " {after: clear, probe: spooled, reads: 0}], expect: {outcome: resolved, says: NODE3}",
        f"timeline: [{FULL}, {{at: 6d, probe: spooled, reads: 0}},"
        " {at: 7d, probe: spooled, reads: 900}],"
        " expect: {outcome: [escalated, escalated], says: healthy again}",
        "timeline: [{probe: spooled, with: {Folder: 'E:'}, reads: 900}], expect: {incidents: 0}",
    ],
    "nightly": ["lasts: 5d, expect: {incidents: 5}", "expect: {incidents: 0}"],
    "weekly": [
        "timeline: [{probe: service.running, reads: 1}], lasts: 1d,"
        " expect: {actions: service.restart, outcome: resolved}"
    ],
    "off-hours": [
        "timeline: [{probe: queue.local, reads: 400}, {at: 185m, probe: queue.local, reads: 0}],"
        " lasts: 1d, answers: {service.restart: {delay: 20m}},"
        " expect: {incidents: 1, actions: [], outcome: nothing_to_do}"
    ],
    "no-backup": [
        f"timeline: [{{at: 185m, {TWO}}}], lasts: 1d, answers: {{service.restart: {{delay: 20m}}}},"
        " expect: {incidents: 1, actions: [], outcome: nothing_to_do}",
        "lasts: 1d, expect: {incidents: 1, actions: service.restart}",
    ],
    "graced": [
        "timeline: [{probe: service.running, reads: 1}], lasts: 1d,"
        " expect: {incidents: 1, actions: [], outcome: nothing_to_do}",
        "timeline: [{probe: service.running, reads: 0}], lasts: 1d,"
        " expect: {incidents: 1, actions: service.restart}",
    ],
    "unanswered": [
        f"timeline: [{{{ONE}}}, {{at: 4m, {TWO}}}], expect: {{incidents: 0}}",
        f"timeline: [{{{ONE}}}], expect: {{actions: queue.retry, outcome: resolved}}",
        f"timeline: [{{{ONE}, count: 60}}], lasts: 50m, expect: {{outcome: escalated}}",
    ],
    "disable-message-tracking": [
        "expect: {actions: tracking.set, outcome: done, undone: tracking.set, says: stood for 4h}",
        "lasts: 3h, expect: {undone: []}",
        "lasts: 5h, expect: {actions: tracking.set, outcome: done}",
        "answers: {tracking.set: {undo_result: [failed, applied]}},"
        " expect: {undone: [tracking.set, tracking.set]}",
        "timeline: [{at: 3h, pause: 2h}], lasts: 6h, expect: {says: stood for 5h}",
    ],
    "keyed": [
        f"timeline: [{KEYS}], guards: {{across_keys: {{max: 2, per: 1h}}}},"
        " expect: {outcome: [done, done, blocked], says: across-keys}",
        f"timeline: [{KEYS}], guards: {{across_keys: {{max: 2, per: 1h}}}},"
        " policy: {unattended: none}, expect: {outcome: [done, done, done]}",
        f"timeline: [{KEYS}], guards: {{open_keys: 1}},"
        " expect: {incidents: 2, outcome: [done, escalated], says: 2 in all}",
    ],
    "tracking-stall": [
        "timeline: [{probe: queue.local, reads: 400}, {count: 2, event: {source: MSExchangeSA,"
        " id: 1031, message: ScSaveGatewayTrackingDataEx}}], vars: {release-tracking-log-lock"
        ".stop_timeout: 9m}, answers: {service.restart: {approver: skip}, tracking.set:"
        " {plan: cannot}}, expect: {actions: [{action: file.release, with: {stop_timeout: 9m}},"
        " cluster.move], outcome: escalated}"
    ],
}


@pytest.mark.slow
@pytest.mark.parametrize("playbook", PASSING)
def test_what_a_test_can_say(site, playbook):
    ran = run(site, playbook, PASSING[playbook])
    assert ran.code == 0, ran.out + ran.err
    assert f"{len(PASSING[playbook])} passed" in ran.out


def test_each_expectation_can_fail_and_shows_both_sides(site):
    wrong = (
        "incidents: 2, asked: [], outcome: escalated, says: [budget, verified],"
        " actions: [{action: powershell, with: {script: z}}]"
    )
    ran = run(site, "spool", [f"{CURED}, expect: {{{wrong}}}"], "--json")
    assert (ran.code, ran.json["ok"]) == (1, False)
    assert [tuple(x.values()) for x in ran.json["tests"][0]["differences"]] == [
        ("incidents", "2", "1"),
        ("asked", "none", "powershell"),
        ("actions", 'powershell {"script": "z"}', 'powershell {"script": "a"}, powershell'),
        ("outcome", "escalated", "resolved"),
        ("says", "budget, verified", "verified"),
    ]
    out = site.run("test").out
    assert "any.yaml:3" in out and "asks to approve powershell" in out
    assert re.search(r"Expected +Actual(.|\n)*outcome +escalated +resolved", out)


def test_a_missing_incident_is_explained(site):
    out = run(site, "spool", ["expect: {incidents: 1}"]).out
    assert "No incident: spooled above 500: unknown (not in the timeline)" in out


def test_an_event_in_another_log_than_the_triggers_is_pointed_out(site):
    said = "App 1 is in the System log, but the trigger reads Application."
    for log, expected in (("System", True), ("application", False)):
        event = f"{{event: {{log: {log}, source: App, id: 1, params: a}}}}"
        ran = run(site, "keyed", [f"timeline: [{event}], expect: {{incidents: 1}}"], "--story")
        assert (said in ran.out, ran.code) == (expected, int(expected))


def test_junit(site, tmp_path):
    tests = [f"{CURED}, expect: {{incidents: 1}}", f'{CURED}, expect: {{says: "<a>\\x01\\uFFFE"}}']
    assert run(site, "spool", tests, "--junit", tmp_path / "j.xml").code == 1
    [suite] = ElementTree.parse(tmp_path / "j.xml").getroot()
    assert [suite.get(key) for key in ("name", "tests", "failures")] == ["spool", "2", "1"]
    passed, [failure] = suite
    assert (passed.get("name"), len(passed)) == ("t0", 0)
    assert failure.get("message").startswith("says: expected <a>")
    assert "Incident 1 opens" in failure.text


FINE = "expect: {incidents: 0}"
WRONG_SHAPES = [
    ("expect: {}", "`expect`: name at least one of"),
    ("timeline: []", "`expect` is missing"),
    ("expect: {outcom: done}", "did you mean `outcome`?"),
    ("expect: {outcome: fixed}", "`outcome` should be 'resolved'"),
    (f"timeline: [{{probe: spooled}}], {FINE}", "`probe` needs `reads`"),
    (f"timeline: [{{probe: spooled, reads: nan}}], {FINE}", "give a number, or `unknown`"),
    (f"timeline: [{{probe: spooled, reads: 1, count: 2}}], {FINE}", "`count` does not go with"),
    (f"timeline: [{{at: 5}}], {FINE}", "give a unit"),
    (f"timeline: [{{at: 5m}}], {FINE}", "either `event` or `probe`"),
    (f"timeline: [{{at: 32d, {ONE}}}], {FINE}", "at most 31d"),
    (f"answers: {{look: {{approver: yes}}}}, {FINE}", "`approver` should be 'approve'"),
]
WRONG_NAMES = [
    ("expect: {actions: powershel}", "spool has no action `powershel`; did you mean"),
    (f"timeline: [{{probe: spoled, reads: 1}}], {FINE}", "reads no probe `spoled`; did you"),
    (f"timeline: [{{probe: spooled, reads: 1, with: {{a: b}}}}], {FINE}", "no parameter `a`"),
    (f"timeline: [{{after: claer, {ONE}}}], {FINE}", "did you mean `clear`?"),
    (f"answers: {{service.start: {{}}}}, {FINE}", "has no action or step `service.start`"),
    (f"timeline: [{{node: NODE2, {ONE}}}], {FINE}", "has no test node named `NODE2`"),
    (f"vars: {{mots: 1}}, {FINE}", "has no var `mots`"),
    (f"vars: {{most: many}}, {FINE}", "is not a number"),
]


@pytest.mark.parametrize("cases", [WRONG_SHAPES, WRONG_NAMES], ids=["shapes", "names"])
def test_every_mistake_is_given_with_its_line_by_test_and_by_check(site, cases):
    ran = run(site, "spool", [test for test, _ in cases])
    assert (ran.code, ran.out) == (2, "")
    for line, (_, cause) in enumerate(cases, 3):
        assert re.search(rf"any\.yaml:{line}: .*{re.escape(cause)}", ran.err), cause
    assert site.run("check").err.startswith(ran.err)


def test_a_test_that_would_never_end_is_refused(site, monkeypatch):
    monkeypatch.setattr("remediator.simulation.playbooks.player.MAX_TASKS", 1000)
    endless = "policy: {approval_timeout: 999999d}, answers: {clear: {approver: silent}}"
    ran = run(site, "spool", [f"{CURED}, {FINE}, {endless}"], "--json")
    assert ran.code == 2 and "any.yaml:3: this test takes too long" in ran.err


def test_an_unknown_playbook_a_missing_file_and_no_tests_at_all(site, tmp_path):
    assert "any.yaml:1: no playbook is named `spol`" in run(site, "spol", [FINE]).err
    assert "cannot be read" in site.run("test", tmp_path / "none.yaml").err
    empty = TestSite(tmp_path, {}).run("test")
    assert empty.code == 2 and "There are no tests" in empty.err
