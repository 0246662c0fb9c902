"""Timelines as text: one fact to a line, or between bars.

    10 event 1031 param ...     10 read 250     10 read ?     10 heard     10 tick
    10 close [key]              10..70/30 read 250   (at 10, 40 and 70)

`@NODE` after the verb picks a node other than A, and `read:NAME` a probe other than `depth`.
"""

import re
from pathlib import Path

import yaml

from remediator.actions.declaration import Catalogue, ProbeDeclaration, ProbeDefinition
from remediator.config.inventory import Cluster, Inventory, Node
from remediator.config.playbook import Playbook
from remediator.config.rules import rules_for
from remediator.config.settings import Settings
from remediator.config.site import Site
from remediator.detect.detector import Detector
from remediator.model.facts import Event, Heard, Sample

CATALOGUE = Catalogue(
    {},
    {name: ProbeDefinition(name, ProbeDeclaration(summary=""), {}) for name in ("depth", "other")},
)
PAIR = Inventory(
    {name: Node(name=name, address=name, cluster="pair", groups=["exchange"]) for name in "AB"},
    {"pair": Cluster(group="EVS1")},
)


def playbook(text):
    given = {"name": "p", "scope": "cluster", "steps": [{"action": "x"}]} | yaml.safe_load(text)
    return Playbook.model_validate(given)


def site(*playbooks, inventory=PAIR, settings=None):
    by_name = {each.name: each for each in playbooks}
    return Site(settings or Settings(), inventory, by_name, CATALOGUE, Path())


def lines(timeline):
    for line in filter(str.strip, re.split(r"[|\n]", timeline)):
        times, verb, *words = line.split()
        first, *rest = map(float, re.split(r"\.\.|/", times))
        last, step = rest or (first, 1)
        node = words.pop(0)[1:] if words and words[0].startswith("@") else "A"
        for index in range(int((last - first) / step) + 1):
            yield first + index * step, verb, node, words


def fact(time, verb, node, words):
    if verb == "event":
        return Event(node, "Application", "Src", int(words[0]), time, params=tuple(words[1:]))
    if verb == "heard":
        return Heard(node, time)
    value = None if words[0] == "?" else float(words[0])
    return Sample("pair", node, verb.partition(":")[2] or "depth", time, value)


def play(text, timeline):
    detector = Detector(rules_for(site(playbook(text))))
    matches = []
    for time, verb, node, words in lines(timeline):
        if verb == "tick":
            matches += detector.tick(time)
        elif verb == "hold":
            detector.hold("p", "pair", "".join(words))
        elif verb == "close":
            detector.close("p", "pair", "".join(words), time)
        else:
            matches += detector.feed(fact(time, verb, node, words))
    return matches
