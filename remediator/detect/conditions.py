"""A trigger's or a verify's checks on one target, and the facts that each is handed."""

from collections.abc import Iterable
from typing import Any, TypeVar

from remediator.actions.declaration import Catalogue
from remediator.conditions.check import Check, Listener, Reader, Timer
from remediator.conditions.events import Hearing, Sieve
from remediator.conditions.keys import Scene
from remediator.conditions.written import Condition
from remediator.config.playbook import Playbook
from remediator.model.errors import UserError
from remediator.model.facts import Event, EventFilter, Probe, Sample
from remediator.model.times import parse_duration
from remediator.syntax.templates import Context, duration, render

Leaf = TypeVar("Leaf", bound=Check)


class Conditions:
    """A playbook's `trigger`, or with a `timeout` its `verify`."""

    def __init__(
        self,
        written: Condition,
        playbook: Playbook,
        context: Context,
        catalogue: Catalogue,
        *,
        nodes: Iterable[str] = (),
        timeout: float | None = None,
    ) -> None:
        self._playbook, self._context, self._catalogue = playbook, context, catalogue
        self.hearing = Hearing(nodes)
        self.sieve = Sieve(playbook.per if timeout is None else None, context)
        self.root = written.check(Scene(context, self.hearing, timeout, self._find_probe))
        leaves = list(self.root.leaves())
        self.listeners = [leaf for leaf in leaves if isinstance(leaf, Listener)]
        self.readers = [leaf for leaf in leaves if isinstance(leaf, Reader)]
        self.timers = [leaf for leaf in leaves if isinstance(leaf, Timer)]
        self.needs_silence = any(check.needs_silence for check in self.listeners)
        self.counted_for: str | None = None
        """The key that the last event counted for, if any."""

    def leaves(self, kind: type[Leaf]) -> list[Leaf]:
        return [leaf for leaf in self.root.leaves() if isinstance(leaf, kind)]

    def _find_probe(self, name: str, parameters: dict[str, Any]) -> Probe:
        if own := self._playbook.probes.get(name):
            every = duration(own.every, self._context)
            parameters = render(own.parameters, self._context) | parameters
            return Probe(name, parameters, every, own.script, own.runs_on == "gateway")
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
        """Each once, at the shortest interval that a condition asks for."""
        slowest_first = sorted((c.probe for c in self.readers), key=lambda probe: -probe.every)
        return tuple({probe.key: probe for probe in slowest_first}.values())

    def add_event(self, event: Event) -> None:
        self.counted_for = None
        for check in self.listeners:
            if (key := check.take_event(event, self.sieve)) is not None:
                self.counted_for = key

    def add_sample(self, sample: Sample) -> list[Reader]:
        """The checks that took it."""
        return [c for c in self.readers if c.probe.key == sample.probe and c.take_sample(sample)]

    def tick(self, now: float) -> bool:
        """Whether a time has just come. Every timer is moved on."""
        came = [timer.tick(now) for timer in self.timers]
        return any(came)
