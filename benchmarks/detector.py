"""Events matched a second by the detector alone: no parsing, no database, no node."""

import random
import time
from collections.abc import Iterator
from pathlib import Path

from remediator.config.inventory import Inventory, Node
from remediator.config.load import load_catalogue
from remediator.config.playbook import Playbook
from remediator.config.rules import rules_for
from remediator.config.settings import Settings
from remediator.config.site import Site
from remediator.detect.detector import Detector
from remediator.model.facts import Event

NODES = [f"NODE{number:02}" for number in range(20)]
SOURCE, FIRST_ID = "MSExchangeSA", 1031
TEXT = "ScSaveGatewayTrackingDataEx"
COUNT, WITHIN = 3, 60
"""Playbook n wants COUNT events on one node in WITHIN seconds: SOURCE, FIRST_ID + n and TEXT."""
START = 1_710_000_000.0
EVENTS, REPEATS = 200_000, 5
_NOISE = [("Service Control Manager", 7036), ("MSExchangeIS", 1221), (SOURCE, 9), ("ESE", 1031)]


def events(count: int, playbooks: int = 1) -> Iterator[Event]:
    """Always the same stream: ten a second over NODES, of which a tenth hit a playbook."""
    chance = random.Random(0)
    for number in range(count):
        node = chance.choice(NODES)
        if number % 10:
            (source, id), text = chance.choice(_NOISE), "nothing of note"
        else:
            source, id, text = SOURCE, FIRST_ID + chance.randrange(playbooks), TEXT
        yield Event(node, "Application", source, id, START + number / 10, "error", node, (text,))


def site(
    playbooks: int = 1,
    log: str = "Application",
    source: str = SOURCE,
    id: int = FIRST_ID,
    text: str = TEXT,
) -> Site:
    written = (
        {
            "name": f"windowed-{number}",
            "trigger": {
                "event": {"log": log, "source": source, "id": [id + number], "contains": text},
                "count": COUNT,
                "within": f"{WITHIN}s",
            },
            "steps": [{"action": "service.start", "with": {"name": SOURCE}}],
            "cooldown": "0s",
        }
        for number in range(playbooks)
    )
    return Site(
        Settings(),
        Inventory({name: Node(name=name, address=name) for name in NODES}),
        {playbook.name: playbook for playbook in map(Playbook.model_validate, written)},
        load_catalogue(),
        Path(),
    )


def detect(detector: Detector, stream: list[Event]) -> int:
    """The number of incidents. Each is closed at once, so that no rule rests while one is live."""
    incidents = 0
    for event in stream:
        for match in detector.feed(event):
            detector.close(match.playbook, match.target, match.key, match.at, cooled=True)
            incidents += 1
    return incidents


def rates(playbooks: int) -> list[float]:
    stream, rules = list(events(EVENTS, playbooks)), rules_for(site(playbooks))
    found = []
    for _ in range(REPEATS):
        detector = Detector(rules)
        began = time.process_time()
        incidents = detect(detector, stream)
        found.append(EVENTS / (time.process_time() - began))
        assert incidents, "the stream matched nothing, so the rules were not exercised"
    return found


def measure() -> dict[str, tuple[list[float], str]]:
    what = f"Detector alone, {len(NODES)} nodes, 10% of events hitting windowed rules"
    return {
        f"{what}, 1 playbook": (rates(1), "events/s"),
        f"{what}, 200 playbooks": (rates(200), "events/s"),
    }
