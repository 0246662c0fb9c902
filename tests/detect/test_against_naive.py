"""The detector against one that keeps every fact and works everything out afresh."""

import json
import random

import pytest

from remediator.config.rules import rules_for
from remediator.detect.detector import Detector
from remediator.model.facts import Event, Sample
from tests.detect.timelines import playbook, site

STALE = 3 * 10 + 10


def condition(dice, depth=0):
    if depth < 2 and dice.random() < 0.5:
        return {dice.choice(["all", "any"]): [condition(dice, depth + 1) for _ in range(2)]}
    within = f"{dice.choice([15, 60, 200])}s"
    if dice.random() < 0.5:
        return {"event": {"id": dice.randint(1, 2)}, "count": dice.randint(1, 4), "within": within}
    limits = dice.sample(["above", "below", "rises_by", "falls_by"], dice.choice([1, 1, 2]))
    keys = {"probe": "depth", "every": "10s", "within": within, "for": f"{dice.choice([0, 25])}s"}
    return keys | {limit: dice.randint(1, 6) for limit in limits}


def meets(part, samples):
    """Whether the last of the samples meets the limits."""
    last = samples[-1]
    if last.value is None:
        return False
    recent = [s for s in samples[:-1] if s.time >= last.time - int(part["within"][:-1])]
    moves = [last.value - s.value for s in recent if s.value is not None]
    return (
        part.get("above", -1) < last.value < part.get("below", 99)
        and ("rises_by" not in part or any(move >= part["rises_by"] for move in moves))
        and ("falls_by" not in part or any(-move >= part["falls_by"] for move in moves))
    )


def holds(part, facts, now):
    if "all" in part:
        return all(holds(each, facts, now) for each in part["all"])
    if "any" in part:
        return any(holds(each, facts, now) for each in part["any"])
    if "event" in part:
        events = [f for f in facts if isinstance(f, Event) and f.id == part["event"]["id"]]
        return sum(e.time >= now - int(part["within"][:-1]) for e in events) >= part["count"]
    samples = [fact for fact in facts if isinstance(fact, Sample)]
    after = now
    for end in range(len(samples), 0, -1):
        if after - samples[end - 1].time > STALE or not meets(part, samples[:end]):
            return False
        after = samples[end - 1].time
        if samples[-1].time - after >= int(part["for"][:-1]):
            return True
    return False


@pytest.mark.parametrize("seed", range(60))
def test_it_matches_when_the_naive_one_does(seed):
    dice = random.Random(seed)
    trigger = condition(dice)
    written = playbook(json.dumps({"trigger": trigger, "cooldown": "0s"}))
    detector = Detector(rules_for(site(written)))
    now = since = value = 0
    facts = []
    for _ in range(300):
        now += dice.choice([1, 2, 5, 9, 9, 9, 9, 9, 45])
        value = dice.choice([value, value, dice.randint(0, 9)])
        if dice.random() < 0.3:
            fact = Event(dice.choice("AB"), "Application", "Src", dice.randint(1, 2), now)
        else:
            fact = Sample("pair", "A", "depth", now, None if dice.random() < 0.05 else value)
        if now >= since:
            facts.append(fact)
        expected = [now] if holds(trigger, facts, now) else []
        assert [match.at for match in detector.feed(fact)] == expected, (trigger, facts)
        if expected:
            since, facts = now + dice.choice([1, 30]), []
            detector.close("p", "pair", "", since)
