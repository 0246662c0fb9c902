"""Merges recordings: maps each computer to a node, and counts overlapping events once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf
from operator import attrgetter

from remediator.config.inventory import Inventory, Node
from remediator.model.facts import Event
from remediator.replay.recording import Recording, Series

UNNAMED = "(unnamed)"


@dataclass
class Past:
    """The events and readings of all the recordings, merged and sorted by time."""

    nodes: dict[str, Node] = field(default_factory=dict)
    """The nodes in the recordings. A computer outside the inventory gets a placeholder node."""
    events: list[Event] = field(default_factory=list)
    series: dict[tuple[str, str, str], Series] = field(default_factory=dict)
    """By node, probe and target."""
    ends: dict[str, float] = field(default_factory=dict)
    """For each node, the time up to which its events are known."""
    overlap: int = 0
    unnamed: str = UNNAMED
    """The node to which records with no computer name were assigned."""


class _NodeLookup:
    """Finds the node for a computer's short or full name."""

    def __init__(self, inventory: Inventory) -> None:
        self._known: dict[str, Node] = {}
        for node in inventory.nodes.values():
            # Counters of a clustered Exchange can carry the virtual server's name.
            if node.cluster and (group := inventory.clusters[node.cluster].group):
                self._known.setdefault(group.casefold(), node)
        for spell in (lambda node: _short(node.address), attrgetter("address"), attrgetter("name")):
            self._known |= {spell(node).casefold(): node for node in inventory.nodes.values()}

    def node(self, computer: str) -> Node:
        short = _short(computer)
        node = self._known.get(computer.casefold()) or self._known.get(short.casefold())
        if node is None:
            # Not validated: people replace a server's name with any text before they post a log.
            node = Node.model_construct(name=short, address=computer)
            self._known[short.casefold()] = node
        return node


def _short(name: str) -> str:
    first = name.partition(".")[0]
    return name if first.isdigit() or not first else first


def merge(recordings: Sequence[Recording], inventory: Inventory, only: str | None) -> Past:
    """Merges the recordings. If `only` is given, every record is assigned to that node."""
    names = _NodeLookup(inventory)
    nodes = {c: names.node(only or c) for each in recordings for c in each.computers if c}
    named = {node.name: node for node in nodes.values()}
    # If the files name exactly one computer, records with no computer name are assigned to it.
    nodes[""] = names.node(only or (next(iter(named)) if len(named) == 1 else UNNAMED))

    past = Past(unnamed=nodes[""].name)
    for recording in recordings:
        for event in recording.events:
            event.node = nodes[event.node or event.computer].name
        for node in map(nodes.__getitem__, recording.computers):
            past.nodes[node.name] = node
            if recording.records:
                past.ends[node.name] = max(recording.last, past.ends.get(node.name, -inf))
        for (computer, probe, target), series in recording.series.items():
            key = (nodes[computer].name, probe, target)
            if past.series.setdefault(key, series) is not series:
                past.series[key].extend(series)
    for series in past.series.values():
        series.sort()
    past.events = sorted(_deduplicate(recordings), key=attrgetter("time"))
    past.overlap = sum(len(each.events) for each in recordings) - len(past.events)
    return past


def _deduplicate(recordings: Sequence[Recording]) -> list[Event]:
    """The events of all recordings, with an event that is in several files kept once.

    Identical events within one file are separate events. Each matches at most one event in each
    other file.
    """
    if len(recordings) == 1:
        return _oldest_first(recordings[0].events)
    events: list[Event] = []
    alike: dict[tuple[int, str, int], list[Event]] = defaultdict(list)
    for recording in recordings:
        unmatched: dict[tuple[int, str, int], list[Event]] = {}
        for event in _oldest_first(recording.events):
            # Text exports drop the fraction of a second.
            key = (int(event.time), event.source.casefold(), event.id)
            if key not in unmatched:
                unmatched[key] = alike[key].copy()
            at = next((at for at, other in enumerate(unmatched[key]) if _same(event, other)), None)
            if at is None:
                events.append(event)
                alike[key].append(event)
            else:
                _enrich(unmatched[key].pop(at), event)
    return events


def _oldest_first(events: list[Event]) -> list[Event]:
    """Reverses a newest-first export. A stable sort would leave each second's events reversed."""
    return events[::-1] if events and events[0].time > events[-1].time else events


def _same(one: Event, other: Event) -> bool:
    """Whether two events agree in every field that both exports contain."""
    if one.computer and other.computer and one.node != other.node:
        return False
    if one.log and other.log and one.log.casefold() != other.log.casefold():
        return False
    if one.params and other.params:
        return all(a.split() == b.split() for a, b in zip(one.params, other.params, strict=False))
    first, second = ("".join(event.message.split()) for event in (one, other))
    return first.startswith(second) or second.startswith(first)


def _enrich(kept: Event, copy: Event) -> None:
    """Fills in the fields that `kept` lacks from its duplicate in another file."""
    if not kept.computer and copy.computer:
        kept.computer, kept.node = copy.computer, copy.node
    if not kept.time % 1:
        kept.time = copy.time
    kept.log = kept.log or copy.log
    kept.message = kept.message or copy.message
    kept.params = max(kept.params, copy.params, key=len)
    kept.data = kept.data or copy.data
