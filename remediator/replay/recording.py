"""The relevant events and readings of one file, or of the stored history."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from math import inf
from statistics import median

from remediator.config.playbook import Playbook
from remediator.model.facts import Event
from remediator.model.templates import is_template
from remediator.replay.readers.records import Unreadable
from remediator.store.alerts import StoredAlert

EXAMPLES = 3
_ANY = -1


class Wanted:
    """Tells whether any playbook's trigger names a given event source and id."""

    def __init__(self, playbooks: Iterable[Playbook]) -> None:
        leaves = [leaf for each in playbooks if each.trigger for leaf in each.trigger.leaves()]
        self._kinds = {
            ("" if is_template(pattern.source) else pattern.source.casefold(), id)
            for leaf in leaves
            for pattern in leaf.patterns.values()
            for id in pattern.id or [_ANY]
        }
        self.names = lru_cache(maxsize=4096)(self._names)

    def _names(self, source: str, id: int) -> bool:
        return any((s, i) in self._kinds for s in (source.casefold(), "") for i in (id, _ANY))


class Series:
    """One probe's readings on one node, stored in 16 bytes each. NaN means unknown."""

    def __init__(self) -> None:
        self.times, self.values = array("d"), array("d")

    def add(self, time: float, value: float) -> None:
        self.times.append(time)
        self.values.append(value)

    def extend(self, other: "Series") -> None:
        self.times += other.times
        self.values += other.values

    def sort(self) -> None:
        if any(earlier >= later for earlier, later in pairwise(self.times)):
            by_time = dict(self)
            self.times = array("d", sorted(by_time))
            self.values = array("d", map(by_time.__getitem__, self.times))

    def __iter__(self) -> Iterator[tuple[float, float]]:
        return zip(self.times, self.values, strict=True)

    def between(self, start: float, end: float) -> list[tuple[float, float]]:
        part = slice(bisect_left(self.times, start), bisect_right(self.times, end))
        return list(zip(self.times[part], self.values[part], strict=True))

    @property
    def spacing(self) -> float:
        """The usual time between readings."""
        times = self.times
        steps = range(1, len(times), len(times) // 1000 + 1)
        return median(times[at] - times[at - 1] for at in steps) if steps else 0.0


@dataclass
class Recording:
    name: str
    format: str
    stored: bool = False
    """Whether the recording comes from the daemon's history rather than from a file."""
    records: int = 0
    """How many events were read, including those that no trigger names."""
    events: list[Event] = field(default_factory=list)
    alerts: list[StoredAlert] = field(default_factory=list)
    series: dict[tuple[str, str, str], Series] = field(default_factory=dict)
    """Keyed by computer, probe and target.

    For a counter log, the probe has no parameters and the target is empty.
    """
    first: float = inf
    last: float = -inf
    computers: dict[str, None] = field(default_factory=dict)
    """Each spelling of a computer's name, in order of appearance. Empty if a record has none."""
    unreadable: int = 0
    examples: list[Unreadable] = field(default_factory=list)
    zone: str = ""
    """The time zone that was assumed for local times, in words. Empty if there were none."""

    def note_record(self, computer: str, time: float) -> None:
        self.computers[computer] = None
        if time < self.first:
            self.first = time
        if time > self.last:
            self.last = time

    def add_reading(self, key: tuple[str, str, str], time: float, value: float) -> None:
        if key not in self.series:
            self.series[key] = Series()
        self.series[key].add(time, value)
        self.note_record(key[0], time)

    def add_unreadable(self, record: Unreadable) -> None:
        self.unreadable += 1
        if len(self.examples) < EXAMPLES:
            self.examples.append(record)

    @property
    def readings(self) -> int:
        return sum(len(series.times) for series in self.series.values())
