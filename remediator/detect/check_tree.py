"""The tree of checks for a `trigger` or `verify` on one target. It passes facts to each check."""

from collections.abc import Iterable
from typing import Any, TypeVar

from remediator.actions.declaration import Catalogue
from remediator.detect.conditions.check import AlertBased, Check, EventBased, ProbeBased, TimeBased
from remediator.detect.conditions.condition import Condition
from remediator.detect.conditions.events import EventMatcher, Watermark
from remediator.detect.conditions.keys import CheckContext
from remediator.detect.playbook import Detectable
from remediator.model.errors import UserError
from remediator.model.facts import Event, EventFilter, Probe, Sample
from remediator.model.templates import Context, duration, render
from remediator.model.times import parse_duration

Leaf = TypeVar("Leaf", bound=Check)


class CheckTree:
    """The checks of a playbook's `trigger`, or of its `verify` if `timeout` is given."""

    def __init__(
        self,
        written: Condition,
        playbook: Detectable,
        context: Context,
        catalogue: Catalogue,
        *,
        nodes: Iterable[str] = (),
        timeout: float | None = None,
    ) -> None:
        self._playbook, self._context, self._catalogue = playbook, context, catalogue
        self.watermark = Watermark(nodes)
        self.matcher = EventMatcher(playbook.per if timeout is None else None, context)
        self.root = written.check(CheckContext(context, self.watermark, timeout, self._find_probe))
        leaves = list(self.root.leaves())
        self.listeners = [leaf for leaf in leaves if isinstance(leaf, EventBased)]
        self.readers = [leaf for leaf in leaves if isinstance(leaf, ProbeBased)]
        self.timers = [leaf for leaf in leaves if isinstance(leaf, TimeBased)]
        self.receivers = [leaf for leaf in leaves if isinstance(leaf, AlertBased)]
        self.needs_silence = any(check.needs_silence for check in self.listeners)
        self.counted_for: str | None = None
        """The `per` key that the last event counted for, or None if the event did not count."""

    def leaves(self, kind: type[Leaf]) -> list[Leaf]:
        return [leaf for leaf in self.root.leaves() if isinstance(leaf, kind)]

    def _find_probe(self, name: str, parameters: dict[str, Any]) -> Probe:
        if own := self._playbook.probes.get(name):
            every = duration(own.every, self._context)
            parameters = render(own.parameters, self._context) | parameters
            on_gateway = own.runs_on == "gateway"
            return Probe(name, parameters, every, own.script or "", on_gateway, own.options)
        if name not in self._catalogue.probes:
            known = ", ".join([*self._playbook.probes, *self._catalogue.probes])
            raise UserError(f"no probe is named {name}; there are: {known}")
        return Probe(
            name, parameters, parse_duration(self._catalogue.probes[name].declaration.every)
        )

    @property
    def filters(self) -> tuple[EventFilter, ...]:
        return tuple(dict.fromkeys(p.filter for check in self.listeners for p in check.patterns))

    @property
    def probes(self) -> tuple[Probe, ...]:
        """Each distinct probe, with the shortest interval that any condition asks for."""
        slowest_first = sorted((c.probe for c in self.readers), key=lambda probe: -probe.every)
        return tuple({probe.key: probe for probe in slowest_first}.values())

    def held_keys(self) -> list[str]:
        """The `per` keys for which some check has events or alerts."""
        keys = [key for check in self.listeners for key in check.held_keys()]
        return keys + [key for check in self.receivers for key in check.held_keys()]

    @property
    def latest_key(self) -> str:
        """The `per` key that is most worth describing."""
        alerted = (key for check in self.receivers for key in check.held_keys())
        return self.counted_for or next(alerted, "")

    def has_key(self, key: str) -> bool:
        return any(key in check.held_keys() for check in self.listeners) or any(
            key in check.held_keys() for check in self.receivers
        )

    def add_event(self, event: Event) -> None:
        self.counted_for = None
        for check in self.listeners:
            if (key := check.take_event(event, self.matcher)) is not None:
                self.counted_for = key

    def add_sample(self, sample: Sample) -> list[ProbeBased]:
        """Passes the sample to the checks that read its probe, and returns those that accepted
        it."""
        return [c for c in self.readers if c.probe.key == sample.probe and c.take_sample(sample)]

    def tick(self, now: float) -> bool:
        """Advances every timer. Returns whether a scheduled time has just come."""
        came = [timer.tick(now) for timer in self.timers]
        return any(came)
