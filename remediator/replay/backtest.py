"""Runs the daemon's detector over recorded events, samples and alerts."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf, isnan, nextafter
from operator import attrgetter
from typing import Any

from remediator.config.alert_matching import AlertMatcher
from remediator.config.playbook import Playbook
from remediator.config.rules import rule_for
from remediator.config.site import Site
from remediator.detect.detector import Detector
from remediator.detect.rule import Rule
from remediator.model.facts import Event, Heard, Match, Sample
from remediator.replay.alerts import AlertChange, PastAlerts, match_alerts
from remediator.replay.merge import Past, merge
from remediator.replay.near_misses import NearMiss, NearMisses
from remediator.replay.recording import Recording, Series


@dataclass(frozen=True)
class Selection:
    """Which playbooks to replay, and for which node."""

    playbooks: Sequence[Playbook]
    everywhere: bool = False
    """Whether to replay the playbooks on every node, ignoring their `groups` and mode."""
    node: str | None = None
    variables: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Backtest:
    """The inputs and results of one replay."""

    site: Site
    """The site, with a placeholder node for each computer that is not in the inventory."""
    selection: Selection
    recordings: Sequence[Recording]
    past: Past
    rules: dict[tuple[str, str], Rule]
    incidents: list[Match]
    near_misses: list[NearMiss]
    missing_probes: dict[str, list[str]]
    """By playbook, the probes for which there was no data at all."""
    faults: dict[str, str]
    alerts: PastAlerts

    @property
    def records(self) -> int:
        return sum(recording.records for recording in self.recordings)


def backtest(site: Site, selection: Selection, recordings: Sequence[Recording]) -> Backtest:
    past = merge(recordings, site.inventory, selection.node)
    matcher = AlertMatcher(
        site, selection.playbooks, selection.variables, everywhere=selection.everywhere
    )
    alerts = match_alerts(matcher, (alert for each in recordings for alert in each.alerts))
    past.nodes |= {name: site.inventory.node(name) for name in alerts.nodes}
    unlisted = past.nodes.keys() - site.inventory.nodes.keys()
    site = replace(site, inventory=replace(site.inventory, nodes=site.inventory.nodes | past.nodes))
    rules = _rules(site, selection, past, unlisted)
    run = _Playback(Detector(rules.values()), past, alerts.changes)
    run.play(
        min((each.first for each in recordings), default=inf),
        max((each.last for each in recordings), default=-inf),
    )
    read = {probe for _, probe, _ in past.series}
    missing_probes = {
        name: [probe.name for probe in rule.probes if not read & {probe.name, probe.key}]
        for (name, _), rule in rules.items()
    }
    incidents = sorted(run.incidents, key=attrgetter("at"))
    faults = run.detector.faults()
    return Backtest(
        site,
        selection,
        recordings,
        past,
        rules,
        incidents,
        run.misses.all(),
        missing_probes,
        faults,
        alerts,
    )


def _rules(
    site: Site, selection: Selection, past: Past, unlisted: set[str]
) -> dict[tuple[str, str], Rule]:
    inventory, policy = site.inventory, site.settings.policy
    rules: dict[tuple[str, str], Rule] = {}
    for playbook in selection.playbooks:
        targets = {inventory.target(node, playbook.scope) for node in past.nodes.values()}
        for node in inventory.nodes.values():
            key = (playbook.name, inventory.target(node, playbook.scope))
            # The groups of a computer outside the inventory are unknown, so assume it matches.
            grouped = node.name in unlisted or node.in_any(playbook.groups)
            watched = grouped and policy.terms(playbook.name, node).mode != "off"
            if key[1] in targets and key not in rules and (selection.everywhere or watched):
                rules[key] = rule_for(site, playbook, node, selection.variables)
    return rules


class _Playback:
    """Feeds recorded facts to the detector in time order, collecting incidents and near misses."""

    def __init__(self, detector: Detector, past: Past, alerts: list[AlertChange]) -> None:
        self.detector, self._past, self._alerts = detector, past, alerts
        self.incidents: list[Match] = []
        self.misses = NearMisses()
        trackers = detector.trackers.values()
        self._needs_clock = any(t.trigger.timers or t.trigger.needs_silence for t in trackers)
        self._due = -inf
        self._peers: dict[str, set[str]] = defaultdict(set)
        """For each node, the nodes that share a rule with it whose trigger waits for silence."""
        for tracker in trackers:
            for node in tracker.rule.nodes if tracker.trigger.needs_silence else ():
                self._peers[node].update(tracker.rule.nodes)

    def play(self, start: float, end: float) -> None:
        if start > end:
            return
        self._advance(start, self._peers)
        facts: list[Iterable[Event | Sample | AlertChange]] = [*self._samples(), self._past.events]
        alerts = (change for change in self._alerts if change.time <= end)
        for fact in heapq.merge(*facts, alerts, key=attrgetter("time")):
            if isinstance(fact, AlertChange):
                self._take_alerts(fact)
                continue
            if self._needs_clock:
                self._advance(nextafter(fact.time, -inf), self._peers.get(fact.node, ()))
            self._open(self.detector.feed(fact))
            if isinstance(fact, Event):
                for tracker in self.detector.trackers_for_event(fact):
                    self.misses.event(tracker, fact)
            else:
                for tracker in self.detector.trackers_for_sample(fact):
                    self.misses.sample(tracker, fact)
        self._advance(end, self._peers)

    def _take_alerts(self, change: AlertChange) -> None:
        if self._needs_clock:
            self._advance(nextafter(change.time, -inf), {x.node for x in change.firing})
        if change.resolved:
            for firing in change.firing:
                self.detector.drop_alert(firing)
            return
        # An alert that comes during the cooldown counts as part of the last incident.
        trackers = [(self.detector.trackers[x.playbook, x.target], x) for x in change.firing]
        new = [(tracker, x) for tracker, x in trackers if x.time >= tracker.since(x.key)]
        self._open(self.detector.alerts(firing for _, firing in new))
        for tracker, firing in new:
            self.misses.alert(tracker, firing)

    def _advance(self, now: float, nodes: Iterable[str]) -> None:
        """Advances the detector's clock to `now`.

        An export is complete, so each node counts as heard from until its last record.
        """
        while -inf < self._due <= now:
            self._open(self.detector.tick(self._due))
            self._due = self.detector.next_due
        for node in sorted(nodes):
            # A cluster member with no export counts as heard from, so that no rule waits for it.
            end = self._past.ends.get(node, now if self._past.ends else -inf)
            self._open(self.detector.feed(Heard(node, min(now, end))))
        while matches := self.detector.tick(now):
            self._open(matches)
        self._due = self.detector.next_due

    def _open(self, matches: list[Match]) -> None:
        for match in matches:
            tracker = self.detector.trackers[match.playbook, match.target]
            self.incidents.append(match)
            self.misses.matched(tracker, match.key, match.at)
            until = match.at + tracker.rule.cooldown
            self.detector.close(match.playbook, match.target, match.key, until, cooled=True)

    def _samples(self) -> Iterator[Iterator[Sample]]:
        """One stream of samples for each probe of each target."""
        by_node: dict[str, list[tuple[str, str, Series]]] = defaultdict(list)
        for (node, name, target), series in self._past.series.items():
            by_node[node].append((name, target, series))
        streams: dict[tuple[str, str], Iterator[Sample]] = {}
        for tracker in self.detector.trackers.values():
            rule = tracker.rule
            for check in tracker.trigger.readers:
                probe = check.probe
                names = ((probe.name, ""), (probe.key, rule.target))
                found = [(n, s) for n in rule.nodes for p, t, s in by_node[n] if (p, t) in names]
                if not found:
                    continue
                check.expect_every(max(series.spacing for _, series in found))
                each = (_read(rule.target, node, probe.key, series) for node, series in found)
                stream: Iterator[Sample] = heapq.merge(*each, key=attrgetter("time"))
                if len(found) > 1 and any(t == "" for n in rule.nodes for _, t, _ in by_node[n]):
                    stream = _of_owner(stream, check.stale)
                streams[rule.target, probe.key] = stream
        return iter(streams.values())


def _read(target: str, node: str, probe: str, series: Series) -> Iterator[Sample]:
    for time, value in series:
        yield Sample(target, node, probe, time, None if isnan(value) else value)


def _of_owner(samples: Iterator[Sample], stale: float) -> Iterator[Sample]:
    """Keeps the samples of the node that appears to own the cluster's group.

    Counter logs do not name the owner. A passive node's queues are empty, so the node with the
    highest reading is taken to be the owner.
    """
    owner: Sample | None = None
    for sample in samples:
        if (
            owner is None
            or sample.node == owner.node
            or sample.time - owner.time > stale
            or (sample.value is not None and (owner.value is None or sample.value > owner.value))
        ):
            owner = sample
            yield sample
