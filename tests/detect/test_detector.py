import gc
from math import inf

import pytest

from remediator.config.inventory import Inventory, Node
from remediator.config.rules import rules_for
from remediator.config.settings import Settings
from remediator.detect.detector import Detector
from remediator.model.errors import UserError
from remediator.model.facts import Event, EventFilter
from tests.detect.timelines import play, playbook, site

ONE = "{event: {id: 1}}"
TWO = "{event: {id: 1}, count: 2, within: 10s}"
HIGH = "{probe: depth, above: 100}"
LASTING = "{probe: depth, above: 100, for: 2m}"
RISING = "{probe: depth, rises_by: 50, within: 2m}"
UNANSWERED = "{event: {id: 1}, not_followed_by: {id: 2}, within: 5m}"
HOURLY = "{schedule: '0 * * * *'}"
BOTH = f"{{all: [{ONE}, {HIGH}]}}"
PER = "per: '{{ event.params[0] }}'"

CASES = {
    "an event": (ONE, "5 event 2 | 7 event 1", [7]),
    "a list of ids": ("{event: {id: [1, 2]}}", "4 event 3 | 5 event 2", [5]),
    "any id of a source": ("{event: {source: SRC, log: application}}", "4 event 3", [4]),
    "another source": ("{event: {source: Other, id: 1}}", "4 event 1", []),
    "another log": ("{event: {log: System, id: 1}}", "4 event 1", []),
    "contains": ("{event: {contains: '0xC002'}}", "1 event 1 a | 2 event 1 a =0xc0020021", [2]),
    "contains spans no two parameters": ("{event: {contains: ab}}", "1 event 1 a b", []),
    "where outlives an odd event": (
        "{event: {where: 'event.params[1] | int > 5'}}",
        "1 event 1 | 2 event 1 a 3 | 3 event 1 a 9",
        [3],
    ),
    "a count": (TWO, "0 event 1 | 11 event 1 | 21 event 1", [21]),
    "one event named twice counts once": (
        "{any: [{event: {id: 1}, count: 2}, {event: {source: Src}, count: 2}]}",
        "0 event 1",
        [],
    ),
    "two nodes out of order": (TWO, "100 event 1 | 95 event @B 1", [100]),
    "a late event fills an earlier window": (
        "{event: {id: 1}, count: 3, within: 10s}",
        "0 event 1 | 8 event 1 | 20 event 1 | 5 event @B 1",
        [8],
    ),
    "a backlog behind a fresh reading": (
        f"{{any: [{TWO}, {HIGH}]}}",
        "9000 read 1 | 0 event 1 | 1 event 1",
        [1],
    ),
    "silent while live": (ONE, "1 event 1 | 2 event 1", [1]),
    "silent while held": (ONE, "0 hold | 2 event 1 | 3 close | 3 tick | 4 event 1", [4]),
    "counts afresh after a close": (
        TWO,
        "0..3/1 event 1 | 4 close | 5 event 1 | 6 event 1",
        [1, 6],
    ),
    "an event just after the close": (ONE, "1 event 1 | 6 event 1 | 5 close | 7 tick", [1, 6]),
    "a close that lies ahead": (ONE, "1 event 1 | 50 close | 49 event 1 | 50 event 1", [1, 50]),
    "a close at the match": (ONE, "1 event 1 | 1 close | 2 tick", [1]),
    "above is strict": (HIGH, "0 read 100 | 30 read ? | 60 read inf | 90 read 101", [90]),
    "a band": ("{probe: depth, above: 1, below: 5}", "0 read 1 | 1 read 5 | 2 read 3", [2]),
    "for": (LASTING, "0..300/30 read 500", [120]),
    "a dip restarts for": (LASTING, "0..90/30 read 500 | 100 read 1 | 120..300/30 read 500", [240]),
    "as does unknown": (LASTING, "0..90/30 read 500 | 99 read ? | 120..300/30 read 500", [240]),
    "a gap restarts for": (LASTING, "0 read 500 | 101..300/30 read 500", [221]),
    "a new owner restarts for": (LASTING, "0..90/30 read 500 | 120..300/30 read @B 500", [240]),
    "an overtaken reading": (LASTING, "0..90/30 read 500 | 89 read 1 | 120 read 500", [120]),
    "a clock set back": (LASTING, "9000 read 1 | 0..120/30 read 500", [120]),
    "rises_by": (RISING, "0 read 40 | 30 read 10 | 60 read 59 | 90 read 60", [90]),
    "rises too slowly": (RISING, "0 read 0 | 70 read 30 | 140 read 60 | 210 read 90", []),
    "a rise across owners": (RISING, "0 read 0 | 30 read @B 500", []),
    "a rise from before the close": (RISING, "0 read 0 | 10 close | 30 read 60", []),
    "falls_by": ("{probe: depth, falls_by: 5}", "0 read 9 | 30 read 5 | 60 read 4", [60]),
    "unbroken waits for the cooldown": (
        HIGH,
        "0 read 500 | 10 close | 30..990/30 read 500",
        [0, 930],
    ),
    "unknown is no break": (HIGH, "0 read 500 | 10 close | 30 read ? | 60 read 500", [0]),
    "a break is news": (HIGH, "0 read 500 | 5 read 1 | 10 close | 30 read 500", [0, 30]),
    "a new event is news": (
        BOTH,
        "0 read 500 | 1 event 1 | 10 close | 30 read 500 | 31 event 1",
        [1, 31],
    ),
    "rebuilt, unbroken": (HIGH, "70 close | 0 read 1 | 30..120/30 read 500", []),
    "rebuilt, broken": (HIGH, "70 close | 30 read 500 | 60 read 1 | 90 read 500", [90]),
    "an event lasts 15m in all": (BOTH, "0 event 1 | 900 read 500", [900]),
    "and no longer": (BOTH, "0 event 1 | 901 read 500", []),
    "a stale reading": (BOTH, "0 read 500 | 101 event 1", []),
    "a reading that began before the event": (BOTH, "5 event 1 | 4 read 500", [5]),
    "any": (f"{{any: [{ONE}, {HIGH}]}}", "0 read ? | 30 read 500", [30]),
    "not followed": (UNANSWERED, "0 event 1 | 320 heard | 320 heard @B", [300]),
    "followed": (UNANSWERED, "0 event 1 | 9 event 2 | 900 heard | 900 heard @B", []),
    "followed, out of order": (UNANSWERED, "9 event @B 2 | 0 event 1 | 900 heard", []),
    "a dead node is not silent": (UNANSWERED, "0 event 1 | 299 heard | 900 tick", []),
    "nor can its partner speak for it": (UNANSWERED, "0 event 1 | 9 heard | 900 heard @B", []),
    "waits for a partner that trails": (UNANSWERED, "0 event 1 | 290 heard @B | 310 heard", []),
    "but not for one that is down": (UNANSWERED, "0 event 1 | 340..400/20 heard", [300]),
    "heard long after": (UNANSWERED, "0 event 1 | 5000 event 1 | 5001 heard", [300]),
    "heard of a node that was down": (UNANSWERED, "0 event 1 | 400 heard @B | 410 heard", [300]),
    "no_event": ("{no_event: {id: 1}, for: 1m}", "0 heard | 0 heard @B | 200 heard", [140]),
    "a schedule": (HOURLY, "0 tick | 3601 tick | 3601 close | 7199..7200/1 tick", [3601, 7200]),
    "missed times are skipped": (HOURLY, "10 tick | 7300 tick | 14410 tick", [14410]),
    "not at the first tick": (HOURLY, "3600 tick | 3601 tick", []),
    "a zone": ("{schedule: '0 9 * * *', zone: Asia/Kolkata}", "0..13000/60 tick", [12600]),
    "a schedule and a probe": (
        f"{{all: [{HOURLY}, {HIGH}]}}",
        "0 tick | 3590 read 1 | 3600 tick | 3700 read 500 | 7190 read 500 | 7200 tick",
        [7200],
    ),
}  # fmt: skip


@pytest.mark.parametrize(("trigger", "timeline", "expected"), CASES.values(), ids=CASES)
def test_timeline(trigger, timeline, expected):
    assert [match.at for match in play(f"trigger: {trigger}", timeline)] == expected


@pytest.mark.parametrize(
    ("trigger", "timeline", "expected"),
    [
        (TWO, "0 event 1 x | 1 event 1 y | 2 event 1 | 3 event 1 y | 4 event 1 x", ["y", "x"]),
        (ONE, "0 event 1 x | 1 event 1 y | 2 close x | 3 event 1 y | 3 event 1 x", ["x", "y", "x"]),
        (BOTH, "0 event 1 x | 1 event 1 y | 2 read 500", ["x", "y"]),
        (UNANSWERED, "0 event 1 x | 0 event 1 y | 1 event 2 x | 900 heard", ["y"]),
        (UNANSWERED, "0 event 1 x | 1 event 2 | 900 heard", []),
        (f"{{any: [{TWO}, {HIGH}]}}", "0 event 1 x | 20 read 500", [""]),
    ],
)
def test_per(trigger, timeline, expected):
    matches = play(f"{{trigger: {trigger}, {PER}}}", timeline)
    assert [match.key for match in matches] == expected


@pytest.mark.parametrize(
    ("trigger", "routine"),
    [
        (HOURLY, True),
        (f"{{all: [{HOURLY}, {HOURLY}]}}", True),
        (f"{{any: [{HOURLY}, {TWO}]}}", True),
        (f"{{all: [{HOURLY}, {HIGH}]}}", False),
        (f"{{all: [{HOURLY}, {ONE}]}}", False),
        (f"{{all: [{HOURLY}, {{no_event: {{id: 2}}, for: 1m}}]}}", False),
    ],
)
def test_a_match_is_routine_if_it_rests_on_schedules_alone(trigger, routine):
    timeline = "0 tick | 0 heard | 3590 event 1 | 3590 read 500 | 3590 heard | 3600 tick"
    (match,) = play(f"trigger: {trigger}", timeline)
    assert (match.scheduled, match.routine) == (True, routine)


def test_a_match_carries_its_evidence_and_names_the_owner():
    timeline = "0 read @B 1 | 30 read @B 80 | 31 event 1 x | 32 event 1 y"
    (match,) = play(f"trigger: {{all: [{TWO}, {RISING}]}}", timeline)
    assert (match.playbook, match.target, match.node, match.scheduled) == ("p", "pair", "B", False)
    assert [event.params for event in match.events] == [("x",), ("y",)]
    assert [sample.value for sample in match.samples] == [1, 80]


def per_key(trigger):
    return Detector(rules_for(site(playbook(f"{{trigger: {trigger}, {PER}}}"))))


def test_an_event_left_out_is_reported():
    detector = per_key(ONE)
    assert detector.feed(Event("A", "", "Src", 1, 0)) == []
    assert "`per` left out Src 1" in detector.faults()["p"]


def test_memory_follows_the_window_and_not_the_keys_ever_seen():
    detector = per_key(TWO)
    for time in range(3000):
        detector.feed(Event("A", "", "Bounded", 1, time, params=(str(time),)))
    assert sum(type(it) is Event and it.source == "Bounded" for it in gc.get_objects()) < 400


def fix(detector, key, time, source="Src"):
    (match,) = detector.feed(Event("A", "", source, 1, time, params=(key,)))
    detector.close(match.playbook, match.target, key, time + 10)


def test_the_events_of_a_closed_incident_are_not_kept():
    detector = per_key(ONE)
    for time in range(20):
        fix(detector, str(time), time, "Spent")
    assert not any(type(it) is Event and it.source == "Spent" for it in gc.get_objects())


def test_a_quiet_rule_forgets_a_key_once_none_of_its_events_can_still_come():
    detector = per_key(ONE)
    for hour in range(4):
        fix(detector, str(hour), 3600 * hour)
    (tracker,) = detector.trackers.values()
    assert [tracker.since(key) for key in "0123"] == [-inf, -inf, 7210, 10810]


@pytest.mark.parametrize("others", [1, 200])
@pytest.mark.parametrize("trigger", [ONE, f"{{any: [{ONE}, {HIGH}]}}"])
def test_a_late_event_does_not_reopen_a_closed_incident(trigger, others):
    closed = "0 event 1 x | 10 close x"
    meanwhile = " | ".join(f"3500 event 1 k{number}" for number in range(others))
    timeline = f"{closed} | {meanwhile} | 3501 read 1 | 5 event @B 1 x"
    keys = [match.key for match in play(f"{{trigger: {trigger}, {PER}}}", timeline)]
    assert (keys.count("x"), len(keys)) == (1, 1 + others)


@pytest.mark.parametrize(
    ("keys", "every"),
    [("", 30), ("for: 1h", 30), ("for: 1m", 15), ("for: 100ms", 0.25), ("for: 8s, every: 5m", 300)],
)
def test_a_probes_interval(keys, every):
    (rule,) = rules_for(site(playbook(f"trigger: {{probe: depth, above: 1, {keys}}}")))
    assert [probe.every for probe in rule.probes] == [every]


def test_rules_follow_groups_modes_and_vars():
    nodes = {
        "N1": Node(name="N1", address="host", groups=["G"], vars={"p.wait": "1h"}),
        "N2": Node(name="N2", address="host", groups=["g"]),
        "N3": Node(name="N3", address="host"),
    }
    settings = Settings.model_validate({"policy": {"overrides": [{"nodes": "n2", "mode": "off"}]}})
    written = playbook("""
        groups: [g]
        vars: {wait: 1m, folder: spool}
        probes: {own: {script: '{{ 1 }}', parameters: {Folder: '{{ folder }}'}}}
        trigger:
          all: [{event: {source: S, id: [1, 2]}, within: '{{ wait }}'}, {probe: own, above: 1}]
    """)
    (rule,) = rules_for(site(written, inventory=Inventory(nodes), settings=settings))
    assert (rule.target, rule.nodes, rule.horizon) == ("N1", ("N1",), 3660)
    assert rule.filters == (EventFilter("Application", "S", (1, 2)),)
    assert [(p.script, p.parameters) for p in rule.probes] == [("{{ 1 }}", {"Folder": "spool"})]


@pytest.mark.parametrize(
    ("trigger", "cause"),
    [
        ("{probe: nope, above: 1}", "no probe is named nope"),
        ("{probe: depth, above: '{{ nope }}'}", "`nope` has no value"),
        ("{event: {id: 1}, count: 0}", "whole number"),
        ("{schedule: daily}", "not a cron schedule"),
        ("{schedule: '0 0 31 2 *'}", "not a cron schedule"),
        ("{schedule: '* * * * *', zone: Mars}", "not a time zone"),
    ],
)
def test_a_bad_trigger_names_its_playbook_and_cause(trigger, cause):
    with pytest.raises(UserError, match=f"p on pair: .*{cause}"):
        rules_for(site(playbook(f"trigger: {trigger}")))
