"""Which of a node's probes are due, and for which targets they are read."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from remediator.detect.rule import Rule
from remediator.model.facts import Probe, Sample
from remediator.remote.fleet import Fleet

_OWNER = Probe("cluster.owner")


@dataclass
class _Reading:
    probe: Probe
    every: float = math.inf
    targets: set[str] = field(default_factory=set)
    due: float | None = None


class Sampler:
    def __init__(
        self, node: str, rules: Sequence[Rule], fleet: Fleet, stop: Callable[[], bool]
    ) -> None:
        self._node = node
        self._fleet = fleet
        self._stop = stop
        self._owner = False
        readings: dict[str, _Reading] = {}
        for rule in rules:
            for probe in rule.probes:
                reading = readings.setdefault(probe.key, _Reading(probe))
                reading.every = min(reading.every, probe.every)
                reading.targets.add(rule.target)
        self._readings = list(readings.values())

    def until_due(self) -> float:
        soonest = min((reading.due or 0 for reading in self._readings), default=math.inf)
        return max(soonest - time.monotonic(), 0)

    def sample_due(self) -> list[Sample]:
        due = self._take_due()
        samples = []
        if any(reading.targets != {self._node} for reading in due):
            owner = self._read(_OWNER)
            if owner.value is None:
                samples += [owner, *self._give_up_cluster(owner.detail)]
            self._owner = bool(owner.value)
        for reading in due:
            targets = sorted(reading.targets if self._owner else reading.targets & {self._node})
            if targets and not self._stop():
                sample = self._read(reading.probe)
                samples += [replace(sample, target=target) for target in targets]
        return samples

    def unknown_due(self, why: str) -> list[Sample]:
        """Unknown samples for the due probes. Replaces `sample_due` while the node is down."""
        due = [reading for reading in self._take_due() if self._node in reading.targets]
        return [self._unknown(self._node, each.probe, why) for each in due] + self._give_up_cluster(
            why
        )

    def _give_up_cluster(self, why: str) -> list[Sample]:
        """Unknown samples for the cluster's probes, if this node was its last owner.

        They are given only once, because a new owner may already be reading the probes.
        """
        owned, self._owner = self._owner, False
        return [
            self._unknown(target, reading.probe, why)
            for reading in self._readings
            for target in reading.targets - {self._node}
            if owned
        ]

    def _take_due(self) -> list[_Reading]:
        now = time.monotonic()
        # A node's timer may end a wait a little early, which is not worth another call.
        due = [each for each in self._readings if (each.due or 0) <= now + 0.05]
        for reading in due:
            last = reading.due or now
            reading.due = last + reading.every * (max(now - last, 0) // reading.every + 1)
        return due

    def _read(self, probe: Probe) -> Sample:
        return self._fleet.sample(
            self._node, probe, target=self._node, lane="watch", stop=self._stop
        )

    def _unknown(self, target: str, probe: Probe, why: str) -> Sample:
        return Sample(target, self._node, probe.key, time.time(), None, why)
