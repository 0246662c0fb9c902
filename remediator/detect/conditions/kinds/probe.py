"""The `probe` condition: a reading is past a limit, or has risen or fallen by enough."""

from bisect import bisect_right
from collections import deque
from math import inf, isfinite
from typing import NamedTuple, Self

from pydantic import Field, model_validator

from remediator.detect.conditions.check import FAILS, UNKNOWN, CheckResult, CheckState, ProbeBased
from remediator.detect.conditions.events import Say
from remediator.detect.conditions.keys import (
    DEFAULT_WITHIN,
    CheckContext,
    ProbeKeys,
    parameters_in_words,
)
from remediator.model.facts import Probe, Sample
from remediator.model.templates import duration, interval, number
from remediator.model.times import format_duration
from remediator.model.values import Duration, Number

EVIDENCE = 12
"""About how many of a condition's samples a match carries."""


_LIMITS = ("above", "below", "rises_by", "falls_by")


class Condition(ProbeKeys):
    probe: str
    above: Number | None = None
    below: Number | None = None
    rises_by: Number | None = None
    falls_by: Number | None = None
    for_: Duration | None = Field(default=None, alias="for")
    within: Duration | None = None

    reads = (
        ProbeKeys.reads | dict.fromkeys(_LIMITS, number) | {"for_": duration, "within": interval}
    )

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if all(getattr(self, key) is None for key in _LIMITS):
            raise ValueError("a probe condition needs above, below, rises_by or falls_by")
        return self

    def in_words(self, say: Say) -> str:
        given = parameters_in_words(self.with_, say)
        span = say(self.within or format_duration(DEFAULT_WITHIN))
        forms = {
            "above": "is above {}",
            "below": "is below {}",
            "rises_by": "has risen by {} within {}",
            "falls_by": "has fallen by {} within {}",
        }
        limits = [
            forms[key].format(say(x), span) for key, x in self if key in forms and x is not None
        ]
        lasting = f" for {say(self.for_)}" if self.for_ else ""
        probe = f"{self.probe} ({given})" if given else self.probe
        return f"the probe {probe} {' and '.join(limits)}{lasting}"

    def check(self, context: CheckContext) -> "ProbeCheck":
        given = {key: value for key in _LIMITS if (value := getattr(self, key)) is not None}
        return ProbeCheck(
            self.probe_in(context, self.for_, self.within),
            Limits(**{key: number(value, context.variables) for key, value in given.items()}),
            context.seconds(self.for_),
            context.within(self.within),
        )


class Limits(NamedTuple):
    above: float | None = None
    below: float | None = None
    rises_by: float | None = None
    falls_by: float | None = None


class _Lows:
    """The readings in a window that are lower than every later one, so they are in rising order.

    With a `sign` of -1 the values are negated, which finds falls instead of rises.
    """

    def __init__(self, sign: int, by: float, within: float) -> None:
        self._sign, self._by, self._within = sign, by, within
        self.readings: deque[tuple[float, Sample]] = deque()

    def add(self, sample: Sample, value: float) -> Sample | None:
        """Adds a reading. Returns the latest earlier one from which it has moved far enough."""
        lows, value = self.readings, self._sign * value
        while lows and lows[0][1].time < sample.time - self._within:
            lows.popleft()
        found = bisect_right(lows, value - self._by, key=lambda low: low[0])
        base = lows[found - 1][1] if found else None
        while lows and lows[-1][0] >= value:
            lows.pop()
        lows.append((value, sample))
        return base


class ProbeCheck(ProbeBased):
    def __init__(self, probe: Probe, limits: Limits, lasting: float, within: float) -> None:
        self.limits, self.lasting = limits, lasting
        moves = ((1, limits.rises_by), (-1, limits.falls_by))
        self._moves = [_Lows(sign, by, within) for sign, by in moves if by is not None]
        self._within = within if self._moves else 0.0
        super().__init__(probe, lasting + self._within)
        self._node = ""
        self._streak: list[tuple[Sample, Sample]] = []
        """The latest consecutive readings that meet the limits, each with its baseline. It is
        mostly empty, and an empty deque would be a fifth of a rule's memory."""
        self._streak_began = inf
        self._crossed_at = -inf
        """When the readings last went from not meeting the limits to meeting them. Unknown readings
        do not count."""

    def take_sample(self, sample: Sample) -> bool:
        gap = sample.time - self.last.time if self.last else inf
        if -self.stale <= gap <= 0:
            return False
        self.last = sample
        value = self.value
        # A reading from long before the last one means that the clock was set back.
        if gap < 0 or (value is not None and sample.node != self._node):
            self._node = sample.node
            self._streak.clear()
            for lows in self._moves:
                lows.readings.clear()
        if value is None or gap > self.stale:
            self._streak.clear()
        if value is not None:
            self._extend(sample, self._baseline(sample, value))
        return True

    @property
    def value(self) -> float | None:
        value = self.last.value if self.last else None
        return value if value is not None and isfinite(value) else None

    def _baseline(self, sample: Sample, value: float) -> Sample | None:
        """The earliest reading needed to show that this one meets the limits, if it does."""
        bases = [lows.add(sample, value) for lows in self._moves]
        above, below = self.limits.above, self.limits.below
        if (above is not None and value <= above) or (below is not None and value >= below):
            return None
        if not all(bases):
            return None
        return min(filter(None, bases), key=lambda base: base.time, default=sample)

    def _extend(self, sample: Sample, base: Sample | None) -> None:
        streak = self._streak
        if base is None:
            streak.clear()
            self._crossed_at = inf
            return
        if not streak:
            self._streak_began = sample.time
            self._crossed_at = min(self._crossed_at, sample.time)
        streak.append((sample, base))
        while len(streak) > 1 and streak[1][0].time <= sample.time - self.lasting:
            del streak[0]

    def _began(self, since: float) -> float:
        """When the streak began, using only the readings from `since` on."""
        if since <= self._streak_began - self._within:
            return self._streak_began
        began = inf
        for sample, base in reversed(self._streak):
            if base.time < since:
                break
            began = sample.time
        return began

    def judge(self, key: str, since: float, at: float) -> CheckResult:
        last = self.last
        if last is None or self.value is None or last.time < since or at - last.time > self.stale:
            return UNKNOWN
        if not self._streak or (began := self._began(since)) > at:
            return FAILS
        if min(at, last.time) - began < self.lasting:
            return CheckResult(CheckState.PENDING, began)
        streak = self._streak
        step = max(1, len(streak) // EVIDENCE)
        first, base = streak[0]
        samples = [streak[index][0] for index in range(0, len(streak) - 1, step)]
        baseline = [] if base is first else [base]
        return CheckResult(CheckState.HOLDS, self._crossed_at, samples=(*baseline, *samples, last))

    def progress(self, key: str, since: float, at: float) -> float:
        finding = self.judge(key, since, at)
        if self.last and finding.state is CheckState.PENDING:
            return (1 + self.last.time - finding.began) / (1 + self.lasting)
        return 0

    @property
    def wanted(self) -> str:
        limits = self.limits._asdict().items()
        wants = [f"{name.replace('_', ' ')} {n:.10g}" for name, n in limits if n is not None]
        text = f"{self.probe.name} {' and '.join(wants)}"
        if self._moves:
            text += f" within {format_duration(self._within)}"
        return f"{text} for {format_duration(self.lasting)}" if self.lasting else text

    def describe(self, key: str, since: float, at: float) -> str:
        last = self.last
        if last is None or last.time < since:
            return f"{self.wanted}: no reading"
        if self.value is None:
            return f"{self.wanted}: unknown" + (f" ({last.detail})" if last.detail else "")
        seen = f"last read {self.value:.10g}" + (f" ({last.detail})" if last.detail else "")
        finding = self.judge(key, since, at)
        if finding.state is CheckState.UNKNOWN:
            seen += f", {format_duration(at - last.time)} ago"
        elif finding.state is CheckState.PENDING:
            seen += f", met for {format_duration(last.time - finding.began)}"
        return f"{self.wanted}: {seen}"
