"""The detector turns facts into matches. It does no I/O, reads no clock, and is not thread-safe."""

from collections import defaultdict
from collections.abc import Iterable
from math import inf

from remediator.detect.rule import Rule
from remediator.detect.tracker import Tracker
from remediator.model.alerts import Firing
from remediator.model.facts import Event, Fact, Match, Sample

_Index = dict[int | None, dict[str, list[Tracker]]]
"""Trackers by event id and then by source. An id of None or an empty source matches any."""


class Detector:
    def __init__(self, rules: Iterable[Rule]) -> None:
        self.trackers = {(rule.playbook.name, rule.target): Tracker(rule) for rule in rules}
        self._by_event: dict[str, _Index] = {}
        self._by_sample: dict[tuple[str, str], list[Tracker]] = defaultdict(list)
        self._by_heard: dict[str, list[Tracker]] = defaultdict(list)
        self._scheduled = [each for each in self.trackers.values() if each.rule.is_scheduled]
        self._closed: dict[tuple[Tracker, str], float] = {}
        for tracker in self.trackers.values():
            self._index(tracker)

    def _index(self, tracker: Tracker) -> None:
        rule = tracker.rule
        for probe in rule.probes:
            self._by_sample[rule.target, probe.key].append(tracker)
        kinds = {(id, f.source.casefold()) for f in rule.filters for id in f.ids or (None,)}
        for node in rule.nodes:
            index = self._by_event.setdefault(node, {})
            for id, source in kinds:
                index.setdefault(id, {}).setdefault(source, []).append(tracker)
            if rule.needs_silence:
                self._by_heard[node].append(tracker)

    def feed(self, fact: Fact) -> list[Match]:
        if isinstance(fact, Event):
            trackers = self.trackers_for_event(fact)
            return [match for each in trackers for match in each.event(fact)] if trackers else []
        if isinstance(fact, Sample):
            return [match for each in self.trackers_for_sample(fact) for match in each.sample(fact)]
        return [match for each in self._by_heard.get(fact.node, []) for match in each.heard(fact)]

    def alerts(self, firing: Iterable[Firing]) -> list[Match]:
        """Takes alerts that are in no incident yet, or that have been delivered again."""
        by_rule: dict[tuple[str, str], list[Firing]] = defaultdict(list)
        for each in firing:
            by_rule[each.playbook, each.target].append(each)
        known = (rule for rule in by_rule if rule in self.trackers)
        return [match for rule in known for match in self.trackers[rule].alerts(by_rule[rule])]

    def drop_alert(self, firing: Firing) -> None:
        if tracker := self.trackers.get((firing.playbook, firing.target)):
            tracker.drop_alert(firing)

    def trackers_for_event(self, event: Event) -> list[Tracker]:
        """The trackers whose filters match the event's node, source and id."""
        index = self._by_event.get(event.node)
        found: list[Tracker] = []
        if index:
            for by_source in (index.get(event.id), index.get(None)):
                if by_source:
                    found += by_source.get("", ())
                    found += by_source.get(event.source.casefold(), ())
        return list(dict.fromkeys(found)) if len(found) > 1 else found

    def trackers_for_sample(self, sample: Sample) -> list[Tracker]:
        """The trackers that read the sample's probe on its target."""
        return self._by_sample.get((sample.target, sample.probe), [])

    def tick(self, now: float) -> list[Match]:
        matches = [match for tracker in self._scheduled for match in tracker.tick(now)]
        # An event can arrive after an incident closed but before `close` was called, so look again.
        for (tracker, key), at in list(self._closed.items()):
            if at <= now:
                del self._closed[tracker, key]
                matches += tracker.look(key, at)
        return matches

    def hold(self, playbook: str, target: str, key: str) -> None:
        """Suppresses matches for a key while its incident is open."""
        if tracker := self.trackers.get((playbook, target)):
            tracker.hold(key)

    def close(
        self, playbook: str, target: str, key: str, at: float, *, cooled: bool = False
    ) -> None:
        """Counts the key's facts again from `at`. With `cooled`, the cooldown also ends at `at`."""
        if tracker := self.trackers.get((playbook, target)):
            tracker.close(key, at, at if cooled else at + tracker.rule.cooldown)
            if tracker.trigger.has_key(key):
                self._closed[tracker, key] = at

    @property
    def next_due(self) -> float:
        """When a schedule next needs a `tick`."""
        timers = (each for tracker in self._scheduled for each in tracker.trigger.timers)
        return min((timer.next for timer in timers), default=inf)

    def faults(self) -> dict[str, str]:
        """For each playbook, why the last event that `where` or `per` failed on was left out."""
        return {
            each.rule.playbook.name: each.fault for each in self.trackers.values() if each.fault
        }
