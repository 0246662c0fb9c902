"""The shipped playbooks, with their default vars, on faults that look alike."""

from dataclasses import replace

import pytest

from remediator.config.load import load_catalogue, shipped_playbooks
from remediator.config.rules import rules_for
from remediator.detect.detector import Detector
from remediator.detect.verify import Verifier
from remediator.model.facts import Event, Sample
from tests.detect.timelines import PAIR, site

TRACKING = "ScSaveGatewayTrackingDataEx"
TIMES = range(0, 3600, 30)


@pytest.fixture(scope="module")
def shipped():
    return replace(site(*shipped_playbooks().values()), catalogue=load_catalogue())


def repeated(id, text="", source="MSExchangeSA"):
    return [Event("A", "Application", source, id, time, params=(text,)) for time in TIMES[1::6]]


def queue(name, depth, times=TIMES):
    return [Sample("pair", "A", f"queue.{name}", time, depth(time)) for time in times]


def opened(shipped, *streams):
    detector = Detector(rules_for(shipped))
    facts = sorted((fact for stream in streams for fact in stream), key=lambda fact: fact.time)
    return [match.playbook for fact in facts for match in detector.feed(fact)]


def test_row_6_pairs_of_events_with_a_low_queue(shipped):
    pairs = repeated(1031, TRACKING) + repeated(1032, TRACKING)
    assert opened(shipped, pairs, queue("local", lambda _: 20)) == []


def test_row_7_the_address_book_while_the_queue_rises(shipped):
    assert opened(shipped, repeated(1031, "COffLineABScanTask::Work"), queue("local", float)) == []


def test_row_13_a_high_queue_that_no_longer_rises(shipped):
    stuck = queue("local", lambda _: 800)
    assert opened(shipped, repeated(1031, TRACKING), stuck) == ["tracking-stall"]


def test_row_15_neither_the_events_nor_the_remote_queue_alone(shipped):
    events = repeated(9153) + repeated(8213, source="MSExchangeFBPublish")
    assert opened(shipped, events, queue("remote", lambda _: 5)) == []
    assert opened(shipped, queue("remote", float)) == []
    assert opened(shipped, events, queue("remote", float)) == ["mixed-mode-backlog"]


@pytest.mark.parametrize(
    ("depth", "expected"),
    [
        (lambda time: 0 if time < 90 else 800, ("failed", 900)),
        (lambda time: max(800 - time, 600), ("failed", 1800)),
        (lambda time: max(30000 - 10 * time, 0), ("held", 3300)),
    ],
    ids=["zeroed for a moment", "falls and sticks", "keeps draining"],
)
def test_row_21_only_a_queue_that_drains_is_resolved(shipped, depth, expected):
    stall = shipped.playbook("tracking-stall")
    context = shipped.context([stall], PAIR.node("A"))
    verifier = Verifier(stall, context, shipped.catalogue, target="pair", since=0)
    for sample in queue("local", depth):
        verifier.feed(sample)
        if verdict := verifier.verdict(sample.time):
            break
    assert (verdict, sample.time) == expected
