import pytest

from remediator.detect.verify import Verifier
from tests.detect.timelines import CATALOGUE, fact, lines, playbook

DRAINED = "{probe: depth, below: 100, for: 1m, timeout: 5m}"
QUIET = "{no_event: {id: 1}, for: 2m, timeout: 5m}"
LOGGED = "{event: {id: 1}, timeout: 2m}"
SLOW = "{probe: depth, below: 100, every: 2m, timeout: 1m}"
BRIEF = "{probe: depth, below: 100, timeout: 4s}"
PARTS = "[{probe: depth, below: 100}, {probe: other, below: 100}]"

CASES = {
    "healthy for long enough": (DRAINED, "0 read 500 | 30..600/30 read 5", "held", 90),
    "readings from before the fix": (DRAINED, "-90..600/30 read 5", "held", 60),
    "a new owner starts again": (DRAINED, "0..30/30 read 5 | 60..600/30 read @B 5", "held", 120),
    "stuck": (DRAINED, "0..900/30 read 500", "failed", 300),
    "a late streak finishes": (DRAINED, "0..270/30 read 500 | 290..900/30 read 5", "held", 350),
    "a late streak breaks": (
        DRAINED, "0..270/30 read 500 | 290..320/30 read 5 | 350..900/30 read 500", "failed", 350
    ),
    "row_17 unreadable": (DRAINED, "0..90/30 read 500 | 120..900/30 read ?", "unreadable", 300),
    "row_17 never read": (DRAINED, "0..900/30 tick", "unreadable", 660),
    "row_17 a streak goes stale": (DRAINED, "290 read 5 | 300..900/30 tick", "unreadable", 720),
    "unreadable only for a while": (DRAINED, "0..90/30 read ? | 120..900/30 read 5", "held", 180),
    "row_21 zeroed at first": (DRAINED, "0..30/30 read 0 | 60..900/30 read 500", "failed", 300),
    "row_21 zeroed at the end": (
        DRAINED, "0..270/30 read 500 | 300 read 0 | 330..900/30 read 500", "failed", 330
    ),
    "row_21 falls and sticks": (DRAINED, "0 read 1000 | 30..2000/30 read 750", "failed", 600),
    "row_21 falls too little": (DRAINED, "0 read 1000 | 30..2000/30 read 901", "failed", 300),
    "row_21 keeps draining": (
        DRAINED,
        "0 read 0 | 30 read 9000 | 60..300/30 read 8100 | 330..600/30 read 4000 | "
        "630..900/30 read 200 | 930..2000/30 read 5",
        "held",
        990,
    ),
    "a sawtooth": (
        DRAINED, "0..270/30 read 900 | 300 read 500 | 330..570/30 read 900 | 600 read 500",
        "failed", 600,
    ),
    "the default timeout": ("{probe: depth, below: 1, for: 1m}", "0..900/30 read 5", "failed", 360),
    "quiet": (QUIET, "-5 event 1 | 20..900/20 heard", "held", 120),
    "quiet after an event": (QUIET, "90 event 1 | 100..900/20 heard", "held", 220),
    "a late quiet": (QUIET, "90..290/100 event 1 | 300..900/20 heard", "held", 420),
    "never quiet": (
        QUIET, "100 heard | 110 event 1 | 200 event 1 | 290 event 1 | 300 heard | 310 event 1",
        "failed", 310,
    ),
    "a dead node is not quiet": (QUIET, "20 heard | 40..900/20 tick", "unreadable", 300),
    "an event comes": (LOGGED, "-1 event 1 | 20 heard | 30 event 1", "held", 30),
    "it never comes": (LOGGED, "20..900/20 heard", "failed", 120),
    "it could not be seen": (LOGGED, "20..900/20 tick", "unreadable", 120),
    "all, one sick": (f"{{all: {PARTS}, timeout: 1m}}", "0..60/6 read 500", "failed", 60),
    "all, one unknown": (
        f"{{all: {PARTS}, timeout: 1m}}", "59 read:other ? | 60 read 5", "unreadable", 60
    ),
    "any, one unknown": (
        f"{{any: {PARTS}, timeout: 1m}}", "59 read:other ? | 60 read 500", "unreadable", 60
    ),
    "any, one healthy": (f"{{any: {PARTS}}}", "0 read 500 | 1 read:other 5", "held", 1),
    "one reading, then a fall": (
        BRIEF, "1 read 7674 | 4 tick | 6 read 3588 | 9 read 5", "held", 9
    ),
    "one reading, then health": (
        DRAINED, "290 read 500 | 300 tick | 310..900/30 read 5", "held", 370
    ),
    "one reading, and no more": (BRIEF, "1 read 7674 | 4..60/1 tick", "unreadable", 20),
    "one reading, then failed ones": (
        BRIEF, "1 read 7674 | 4 tick | 5..60/1 read ?", "unreadable", 20
    ),
    "one reading, then stuck": (BRIEF, "4..60/1 read 7674", "failed", 6),
    "two readings": (BRIEF, "0 read 7674 | 4 read 7674 | 5 read 3588 | 6 read 5", "held", 6),
    "the first reading is late": (BRIEF, "4 tick | 6 read 5", "held", 6),
    "one over the limit": (
        "{probe: depth, below: 100, for: 5m, timeout: 5m}",
        "0..270/30 read 0 | 300 read 7674 | 330 read 3588 | 360..900/30 read 5", "held", 660,
    ),
    "one under an `above`": (
        "{probe: depth, above: 0, timeout: 4s}", "4 read 0 | 5 read 1", "held", 5
    ),
    "one on the new owner": (
        DRAINED, "0..270/30 read 500 | 300 read @B 7674 | 330..900/30 read @B 5", "held", 390
    ),
    "stuck on the new owner, at less": (
        DRAINED, "0..270/30 read 9000 | 300..900/30 read @B 500", "failed", 450
    ),
    "draining on a new owner, from more": (
        DRAINED,
        "0 read 900 | 30..330/30 read 500 | 360 read @B 9000 | 390..690/30 read @B 4000 | "
        "720..900/30 read @B 5",
        "held", 780,
    ),
    "a sawtooth from owner to owner": (
        DRAINED,
        " | ".join(
            f"{at + 30} read @{node} 900 | {at + 60}..{at + 300}/30 read @{node} 500"
            for at, node in zip(range(0, 3000, 300), "AB" * 5, strict=True)
        ),
        "failed", 1500,
    ),
    "bunched readings": (DRAINED, "296..300/1 read 7674 | 330..900/30 read 5", "held", 390),
    "bunched readings, then stuck": (
        DRAINED, "296..300/1 read 500 | 330..900/30 read 500", "failed", 450
    ),
    "a round with no new reading": (
        BRIEF, "0 read 9000 | 4 read 7674 | 8 tick | 9 read 3588 | 10 read 5", "held", 10
    ),
    "frozen, and a verdict comes first": (
        DRAINED, "0..60/30 read 500 | 5000 tick | 5001..6000/30 read 5", "held", 5061
    ),
    "frozen, and the first reading fails": (
        DRAINED, "0..60/30 read 500 | 5000 read ? | 5030..6000/30 read 5", "held", 5090
    ),
    "frozen, with a log to read": (QUIET, "20 heard | 5000 tick | 5001 heard", "held", 5001),
    "the clock steps": (
        DRAINED, "0..210/30 read 7674 | 5000 read 7600 | 5030..6000/30 read 5", "held", 5090
    ),
    "the clock steps, and it is stuck": (
        DRAINED, "0..210/30 read 500 | 5000..6000/30 read 500", "failed", 5150
    ),
    "gap after gap": (DRAINED, "0..5000/100 read 500", "unreadable", 700),
    "row_21 a slow drain, seen for half the timeout": (
        DRAINED,
        " | ".join(f"{150 + 30 * n} read {1000 - 12 * n}" for n in range(12))
        + " | 510..900/30 read 5",
        "held", 570,
    ),
    "a slow probe, stuck": (SLOW, "0 read 500 | 60 tick | 120 read 500", "failed", 120),
    "a slow probe, draining": (
        SLOW, "0 read 900 | 60 tick | 120 read 500 | 180 tick | 240 read 5", "held", 240
    ),
    "the log is not read yet": ("{event: {id: 1}, timeout: 4s}", "4 tick | 5 event 1", "held", 5),
    "any, one read too little": (
        f"{{any: {PARTS}, timeout: 1m}}",
        "0..54/6 read 500 | 60 read:other 500 | 66 read:other 5", "held", 66,
    ),
}  # fmt: skip


def verifier(verify, timeline=""):
    made = Verifier(playbook(f"verify: {verify}"), {}, CATALOGUE, target="pair", since=0)
    for line in lines(timeline):
        made.feed(fact(*line))
    return made


@pytest.mark.parametrize(("verify", "timeline", "expected", "at"), CASES.values(), ids=CASES)
def test_verdict(verify, timeline, expected, at):
    waiting = verifier(verify)
    for line in lines(timeline):
        if line[1] != "tick":
            waiting.feed(fact(*line))
        if verdict := waiting.verdict(line[0]):
            break
    assert (verdict, line[0]) == (expected, at)


def test_the_wait_for_readings_ends_at_a_deadline_and_says_why():
    waiting = verifier(DRAINED, "290 read 7674")
    assert waiting.verdict(waiting.deadline) is None
    assert waiting.deadline == 655
    assert waiting.verdict(waiting.deadline) == "unreadable"
    assert waiting.describe().endswith("last read 7674; too few readings to judge the fix")


@pytest.mark.parametrize(
    ("verify", "timeline", "sick"),
    [
        (DRAINED, "200 read 500", True),
        (DRAINED, "200 read 5", False),
        (DRAINED, "200 read ?", False),
        (DRAINED, "0 read 500", False),
        (QUIET, "", True),
        (f"{{all: {PARTS}}}", "200 read 5 | 200 read:other 500", True),
        (f"{{any: {PARTS}}}", "200 read 5 | 200 read:other 500", False),
    ],
)
def test_sick(verify, timeline, sick):
    assert verifier(verify, timeline).reads_unhealthy(200) is sick


def test_it_samples_ten_times_in_a_timeout():
    assert [p.every for p in verifier("{probe: depth, below: 1, timeout: 20s}").probes] == [2]


@pytest.mark.parametrize(
    ("timeline", "seen"),
    [
        ("", "no reading"),
        ("0 read ?", "unknown"),
        ("0 read 1234567", "last read 1234567"),
        ("0..30/30 read 5", "last read 5, met for 30s"),
    ],
)
def test_describe(timeline, seen):
    assert verifier(DRAINED, timeline).describe() == f"depth below 100 for 1m: {seen}"
