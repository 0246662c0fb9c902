"""Turns a written condition into checks, and hands each fact to those that it concerns."""

from collections.abc import Iterable
from math import inf
from typing import TypeVar

from remediator.actions.declaration import Catalogue
from remediator.config.playbook import Condition, Playbook
from remediator.detect.check import DEFAULT_WITHIN, AllOf, AnyOf, Check
from remediator.detect.events import AwaitedEvent, EventCheck, Hearing, Pattern, SilenceCheck
from remediator.detect.probes import Limits, ProbeCheck
from remediator.detect.schedules import ScheduleCheck
from remediator.model.errors import UserError
from remediator.model.facts import Event, EventFilter, Probe, Sample
from remediator.model.times import parse_duration
from remediator.notation.secrets import conceal
from remediator.notation.templates import Context, TemplateError, duration, number, plain, render

FASTEST = 0.25
"""A short `for`, `within` or `timeout` speeds a probe up to this interval and no further."""
LONGEST_KEY = 500
"""PostgreSQL cannot index much more, and a key that was cut would name something else."""

Leaf = TypeVar("Leaf", bound=Check)


class Conditions:
    """A playbook's `trigger`, or with a `timeout` its `verify`, on one target."""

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
        self._timeout = timeout
        self._per = playbook.per if timeout is None else None
        self.hearing = Hearing(nodes)
        self.root = self._build(written)
        self.counts = self._leaves(EventCheck)
        self.silences = self._leaves(SilenceCheck)
        self.readings = self._leaves(ProbeCheck)
        self.schedules = self._leaves(ScheduleCheck)
        self.needs_silence = bool(self.silences) or any(c.follower for c in self.counts)
        self.counted_for: str | None = None
        """The key that the last event counted for, if any."""
        self.fault = ""
        """Why the last event that `where` or `per` could not be worked out for was left out."""

    def _leaves(self, kind: type[Leaf]) -> list[Leaf]:
        return [leaf for leaf in self.root.leaves() if isinstance(leaf, kind)]

    def _seconds(self, written: str | None, default: float) -> float:
        return default if written is None else duration(written, self._context)

    def _build(self, written: Condition) -> Check:
        context = self._context
        if written.all:
            return AllOf([self._build(part) for part in written.all])
        if written.any:
            return AnyOf([self._build(part) for part in written.any])
        if written.schedule is not None:
            cron, zone = (str(plain(text, context)) for text in (written.schedule, written.zone))
            return ScheduleCheck(cron, zone)
        lasting = self._seconds(written.for_, 0)
        within = self._seconds(written.within, max(DEFAULT_WITHIN, self._timeout or 0))
        if written.no_event:
            return SilenceCheck(Pattern(written.no_event, context), lasting, self.hearing)
        if written.event:
            count = number(written.count, context)
            if count < 1 or not count.is_integer():
                raise UserError(f"`count` must be a whole number from 1 up, not {count:g}")
            follower = written.not_followed_by
            return (EventCheck if self._timeout is None else AwaitedEvent)(
                Pattern(written.event, context),
                int(count),
                within,
                Pattern(follower, context) if follower else None,
                self.hearing,
            )
        given = (written.above, written.below, written.rises_by, written.falls_by)
        limits = Limits(*(None if limit is None else number(limit, context) for limit in given))
        return ProbeCheck(self._probe(written), limits, lasting, within)

    def _probe(self, written: Condition) -> Probe:
        name = written.probe or ""
        parameters = render(written.with_, self._context)
        if own := self._playbook.probes.get(name):
            every = self._interval(written, duration(own.every, self._context))
            parameters = render(own.parameters, self._context) | parameters
            return Probe(name, parameters, every, own.script, own.runs_on == "gateway")
        if name not in self._catalogue.probes:
            known = ", ".join([*self._playbook.probes, *self._catalogue.probes])
            raise UserError(f"no probe is named {name}; there are: {known}")
        declared = parse_duration(self._catalogue.probes[name].declaration.every)
        return Probe(name, parameters, self._interval(written, declared))

    def _interval(self, written: Condition, declared: float) -> float:
        quarters = [self._seconds(span, 0) / 4 for span in (written.for_, written.within)]
        needed = min(filter(None, [*quarters, (self._timeout or 0) / 10]), default=inf)
        return self._seconds(written.every, min(declared, max(needed, FASTEST))) or FASTEST

    @property
    def patterns(self) -> list[Pattern]:
        counted = (p for check in self.counts for p in (check.pattern, check.follower) if p)
        return [*counted, *(check.pattern for check in self.silences)]

    @property
    def filters(self) -> tuple[EventFilter, ...]:
        return tuple(dict.fromkeys(pattern.filter for pattern in self.patterns))

    @property
    def probes(self) -> tuple[Probe, ...]:
        """Each once, at the shortest interval that a condition asks for."""
        slowest_first = sorted((c.probe for c in self.readings), key=lambda probe: -probe.every)
        return tuple({probe.key: probe for probe in slowest_first}.values())

    def _matches(self, pattern: Pattern, event: Event) -> bool:
        try:
            return pattern.matches(event)
        except UserError as error:
            self.fault = f"`where` left out {event.source} {event.id}: {error}"
            return False

    def _key(self, event: Event) -> str | None:
        if self._per is None:
            return ""
        try:
            key = str(conceal(render(self._per, {**self._context, "event": event})))
            if len(key) <= LONGEST_KEY:
                return key
            why = f"its key has more than {LONGEST_KEY} characters"
        except TemplateError as error:
            why = str(error)
        self.fault = f"`per` left out {event.source} {event.id}: {why}"
        return None

    def add_event(self, event: Event) -> None:
        for silence in self.silences:
            if self._matches(silence.pattern, event):
                silence.add(event)
        key = None
        for check in self.counts:
            if check.follower and self._matches(check.follower, event):
                # A follower that names no key answers for them all: no action is the safer error.
                own = self._key(event)
                for followed in list(check.windows) if own is None else [own]:
                    check.follow(followed, event.time)
            if self._matches(check.pattern, event):
                key = self._key(event) if key is None else key
                if key is not None:
                    check.add(key, event)
        self.counted_for = key

    def add_sample(self, sample: Sample) -> list[ProbeCheck]:
        """The checks that took it."""
        return [c for c in self.readings if c.probe.key == sample.probe and c.add(sample)]

    def tick(self, now: float) -> bool:
        """Whether a schedule has just come due. Every one is moved on."""
        came = [schedule.tick(now) for schedule in self.schedules]
        return any(came)
