"""The base classes of checks, and the checks for `all` and `any`.

An `EventBased` check is given events, a `ProbeBased` one samples, an `AlertBased` one alerts, and a
`TimeBased` one the time.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from math import inf

from remediator.detect.conditions.events import EventMatcher, Pattern
from remediator.model.alerts import Firing
from remediator.model.facts import Event, Probe, Sample

SLACK = 10.0
"""A reading is stale after three intervals plus this many seconds, which allow for a slow node."""


def stale_after(every: float) -> float:
    return 3 * every + SLACK


class CheckState(IntEnum):
    """Ordered so that the state of `all` is the minimum of its parts, and of `any` the maximum."""

    FAILS = 0
    UNKNOWN = 1
    PENDING = 2
    """Met so far, but not yet for long enough."""
    HOLDS = 3


@dataclass(frozen=True, slots=True)
class CheckResult:
    state: CheckState
    began: float = -inf
    """When the check entered this state."""
    events: tuple[Event, ...] = ()
    samples: tuple[Sample, ...] = ()
    scheduled: bool = False
    routine: bool = False
    """True if only schedules made the check hold, so there is no fault."""
    alerts: tuple[Firing, ...] = ()
    hearsay: bool = False
    """True if the check holds only on another system's word, with nothing measured here."""


FAILS = CheckResult(CheckState.FAILS)
UNKNOWN = CheckResult(CheckState.UNKNOWN)


class Check(ABC):
    """A condition with its templates rendered. It keeps the facts that it still needs."""

    span: float = 0.0
    """How many seconds of history the check looks at."""

    @abstractmethod
    def judge(self, key: str, since: float, at: float) -> CheckResult:
        """The check's result at time `at` for one `per` key, using the facts from `since` on."""

    @abstractmethod
    def describe(self, key: str, since: float, at: float) -> str:
        """Describes, for people, what the check requires and what was seen."""

    def moments(self, key: str, after: float) -> Iterable[float]:
        """The times later than `after` at which facts already received could make the check
        hold."""
        return ()

    def progress(self, key: str, since: float, at: float) -> float:
        """How close the check is to holding, from 0 to 1. Only for a check that does not hold."""
        return 0

    def leaves(self) -> Iterator["Check"]:
        yield self


class EventBased(Check):
    patterns: Sequence[Pattern]
    """The patterns of the events that must be fetched from the nodes."""
    needs_silence = False
    """Whether the check can hold because an event did not come."""

    @abstractmethod
    def take_event(self, event: Event, matcher: EventMatcher) -> str | None:
        """Returns the `per` key that the event counted for, if any."""

    def held_keys(self) -> Collection[str]:
        """The `per` keys for which the check has stored events."""
        return ()

    def size(self) -> int:
        """How many `per` keys the check keeps state for."""
        return len(self.held_keys())

    def forget(self, now: float) -> None:
        """Drops the state of the keys that have had no recent events."""

    def drop_before(self, key: str, since: float) -> None:
        """The key's incident has closed, so its earlier events can never count again."""


class ProbeBased(Check):
    def __init__(self, probe: Probe, looks_back: float) -> None:
        self.probe, self._looks_back = probe, looks_back
        self.last: Sample | None = None
        self.expect_every(probe.every)

    def expect_every(self, seconds: float) -> None:
        """Sets the expected interval. Recorded readings can be further apart than `every`."""
        self.stale = stale_after(max(seconds, self.probe.every))
        self.span = self._looks_back + self.stale

    @abstractmethod
    def take_sample(self, sample: Sample) -> bool:
        """Stores the sample as `last`. Returns False if a later sample has already arrived."""

    def moments(self, key: str, after: float) -> Iterable[float]:
        return (self.last.time,) if self.last and self.last.time > after else ()


class AlertBased(Check):
    @abstractmethod
    def take_alert(self, firing: Firing) -> None: ...

    @abstractmethod
    def drop_alert(self, firing: Firing) -> None:
        """The alert has resolved, or has joined an incident."""

    @abstractmethod
    def drop_key(self, key: str) -> None:
        """The trigger has matched, which uses up all of the key's alerts."""

    @abstractmethod
    def held_keys(self) -> Collection[str]:
        """The `per` keys for which the check has alerts."""


class TimeBased(Check):
    next = -inf
    """When the check next needs a `tick`."""

    @abstractmethod
    def tick(self, now: float) -> bool:
        """Returns whether a scheduled time has just come."""


class Joined(Check):
    word: str

    def __init__(self, parts: Sequence[Check]) -> None:
        self.parts = parts
        self.span = max(part.span for part in parts)

    def describe(self, key: str, since: float, at: float) -> str:
        texts = ((part, part.describe(key, since, at)) for part in self.parts)
        return f"; {self.word} ".join(f"({t})" if isinstance(p, Joined) else t for p, t in texts)

    def moments(self, key: str, after: float) -> Iterable[float]:
        return [moment for part in self.parts for moment in part.moments(key, after)]

    def leaves(self) -> Iterator[Check]:
        for part in self.parts:
            yield from part.leaves()


class AllOf(Joined):
    word = "and"

    def judge(self, key: str, since: float, at: float) -> CheckResult:
        findings = []
        for part in self.parts:
            finding = part.judge(key, since, at)
            if finding.state is CheckState.FAILS:
                return FAILS
            findings.append(finding)
        state = min(finding.state for finding in findings)
        return _combine(state, max(finding.began for finding in findings), findings)


class AnyOf(Joined):
    word = "or"

    def judge(self, key: str, since: float, at: float) -> CheckResult:
        findings = [part.judge(key, since, at) for part in self.parts]
        state = max(finding.state for finding in findings)
        best = [finding for finding in findings if finding.state is state]
        return _combine(state, min(finding.began for finding in best), best)


def _combine(state: CheckState, began: float, findings: list[CheckResult]) -> CheckResult:
    if state < CheckState.HOLDS:
        return CheckResult(state, began)
    # Two parts can have the same fact as evidence.
    events = {id(event): event for finding in findings for event in finding.events}
    samples = {id(sample): sample for finding in findings for sample in finding.samples}
    alerts = {alert.seq: alert for finding in findings for alert in finding.alerts}
    return CheckResult(
        state,
        began,
        tuple(sorted(events.values(), key=lambda event: event.time)),
        tuple(sorted(samples.values(), key=lambda sample: sample.time)),
        scheduled=any(finding.scheduled for finding in findings),
        routine=all(finding.routine for finding in findings),
        alerts=tuple(alerts.values()),
        hearsay=all(finding.hearsay for finding in findings),
    )
