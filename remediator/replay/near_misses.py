"""Finds near misses: periods in which part of a trigger was met, but no incident opened."""

from dataclasses import dataclass, field

from remediator.detect.conditions.check import CheckState
from remediator.detect.conditions.kinds.event import EventCheck
from remediator.detect.tracker import Tracker
from remediator.model.alerts import Firing
from remediator.model.facts import Event, Sample

EVIDENCE = 10


@dataclass
class NearMiss:
    playbook: str
    target: str
    key: str
    node: str
    at: float
    last: float
    """The time of the last event or sample that met part of the trigger."""
    count: int = 0
    events: list[Event] = field(default_factory=list)
    """The first few events. `count` says how many there were in all."""
    alerts: list[Firing] = field(default_factory=list)
    """The first alert, if there was one."""
    conditions: list[tuple[CheckState, str]] = field(default_factory=list)
    """Each condition's state and description at the moment the trigger was closest to firing."""
    lacks: list[str] = field(default_factory=list)
    """The probes with no data, if only that kept the trigger from being decided.

    When this is not empty, the near miss may really have been an incident.
    """
    closeness: tuple[float, ...] = ()


class NearMisses:
    """Collects near misses. Give it every match, and every fact after the detector has had it."""

    def __init__(self) -> None:
        self._open: dict[Tracker, dict[str, NearMiss]] = {}
        self._ended: list[NearMiss] = []

    def event(self, tracker: Tracker, event: Event) -> None:
        trigger = tracker.trigger
        key = trigger.counted_for
        if key is None:
            # An event that failed `contains` or `where` is a near miss too, but it has no key.
            counts = trigger.leaves(EventCheck)
            if tracker.rule.playbook.per or not any(c.pattern.names(event) for c in counts):
                return
            if any(check.follower and check.follower.names(event) for check in counts):
                return
            key = ""
        if miss := self._start_or_extend(tracker, key, event.node, event.time):
            miss.count += 1
            if len(miss.events) < EVIDENCE:
                miss.events.append(event)
            self._update_closest(tracker, miss, event.time)

    def alert(self, tracker: Tracker, firing: Firing) -> None:
        if miss := self._start_or_extend(tracker, firing.key, firing.node, firing.time):
            miss.alerts = miss.alerts or [firing]
            self._update_closest(tracker, miss, firing.time)

    def sample(self, tracker: Tracker, sample: Sample) -> None:
        if not tracker.rule.playbook.per:
            since = tracker.since("")
            checks = (c for c in tracker.trigger.readers if c.last is sample)
            if any(c.judge("", since, sample.time).state >= CheckState.PENDING for c in checks):
                self._start_or_extend(tracker, "", sample.node, sample.time)
        for key in list(self._open.get(tracker, ())):
            if miss := self._current(tracker, key, sample.time):
                self._update_closest(tracker, miss, sample.time)

    def matched(self, tracker: Tracker, key: str, at: float) -> None:
        if self._current(tracker, key, at):
            del self._open[tracker][key]

    def all(self) -> list[NearMiss]:
        still_open = (miss for by_key in self._open.values() for miss in by_key.values())
        return sorted([*self._ended, *still_open], key=lambda miss: miss.at)

    def _current(self, tracker: Tracker, key: str, at: float) -> NearMiss | None:
        miss = self._open.get(tracker, {}).get(key)
        if miss and at - miss.last > tracker.trigger.root.span:
            self._ended.append(self._open[tracker].pop(key))
            return None
        return miss

    def _start_or_extend(self, tracker: Tracker, key: str, node: str, at: float) -> NearMiss | None:
        if at < tracker.since(key):
            return None
        rule = tracker.rule
        miss = self._current(tracker, key, at)
        if miss is None:
            miss = NearMiss(rule.playbook.name, rule.target, key, node, at, at)
            self._open.setdefault(tracker, {})[key] = miss
        miss.last = at
        return miss

    def _update_closest(self, tracker: Tracker, miss: NearMiss, at: float) -> None:
        root, key, since = tracker.trigger.root, miss.key, tracker.since(miss.key)
        findings = {leaf: leaf.judge(key, since, at) for leaf in root.leaves()}
        states = [finding.state for finding in findings.values()]
        held, known = states.count(CheckState.HOLDS), len(states) - states.count(CheckState.UNKNOWN)
        progress = sum(
            1 if finding.state is CheckState.HOLDS else leaf.progress(key, since, at)
            for leaf, finding in findings.items()
        )
        closeness = (held, known, progress)
        if closeness <= miss.closeness:
            return
        undecided = held > 0 and root.judge(key, since, at).state is CheckState.UNKNOWN
        miss.closeness = closeness
        miss.conditions = [(f.state, leaf.describe(key, since, at)) for leaf, f in findings.items()]
        unread = (c for c in tracker.trigger.readers if findings[c].state is CheckState.UNKNOWN)
        miss.lacks = list(dict.fromkeys(check.probe.name for check in unread)) if undecided else []
