"""The `event` condition: a number of events in a time window, and perhaps `not_followed_by`."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Collection, Iterable
from functools import cached_property
from math import inf
from operator import attrgetter

from remediator.detect.conditions.check import FAILS, UNKNOWN, CheckResult, CheckState, EventBased
from remediator.detect.conditions.events import (
    LATE,
    EventMatcher,
    EventPattern,
    Pattern,
    Say,
    Watermark,
)
from remediator.detect.conditions.keys import DEFAULT_WITHIN, CheckContext, ConditionKeys
from remediator.model import templates
from remediator.model.facts import Event
from remediator.model.times import format_duration
from remediator.model.values import Duration, Number

EVIDENCE = 50
"""A match carries at most this many of a condition's events, unless its `count` is more."""
BACKLOG = 86400.0

_time = attrgetter("time")


class Condition(ConditionKeys):
    event: EventPattern
    count: Number = 1
    within: Duration | None = None
    not_followed_by: EventPattern | None = None

    reads = {"count": templates.count, "within": templates.interval}
    takes_per = True

    def in_words(self, say: Say) -> str:
        text, span = (
            f"the node logs {self.event.in_words(say)}",
            say(self.within or format_duration(DEFAULT_WITHIN)),
        )
        if say(self.count) != "1":
            text += f" {say(self.count)} times within {span}"
        if self.not_followed_by:
            text += f", not followed within {span} by {self.not_followed_by.in_words(say)}"
        return text

    def check(self, context: CheckContext) -> "EventCheck":
        follower = self.not_followed_by
        return (EventCheck if context.timeout is None else AwaitedEvent)(
            Pattern(self.event, context.variables),
            templates.count(self.count, context.variables),
            context.within(self.within),
            Pattern(follower, context.variables) if follower else None,
            context.watermark,
        )


class EventCheck(EventBased):
    def __init__(
        self,
        pattern: Pattern,
        count: int,
        within: float,
        follower: Pattern | None,
        watermark: Watermark,
    ) -> None:
        self.pattern, self.count, self.within, self.follower = pattern, count, within, follower
        self.patterns = (pattern, follower) if follower else (pattern,)
        self.needs_silence = follower is not None
        self._watermark = watermark
        # An event counts only once its `not_followed_by` event is overdue, so the window is shifted
        # by that wait.
        self._wait = within if follower else 0.0
        self.span = within + self._wait
        self._windows: dict[str, list[Event]] = {}
        self._followed: dict[str, float] = {}

    def take_event(self, event: Event, matcher: EventMatcher) -> str | None:
        if self.follower and matcher.matches(self.follower, event):
            # If a `not_followed_by` event has no usable `per` value, it cancels the waiting events
            # for all values. Doing nothing is the safer mistake.
            own = matcher.key(event)
            for followed in list(self._windows) if own is None else [own]:
                self._follow(followed, event.time)
        key = matcher.key(event) if matcher.matches(self.pattern, event) else None
        if key is not None:
            self._add(key, event)
        return key

    def _add(self, key: str, event: Event) -> None:
        if self.follower and event.time < self._followed.get(key, -inf):
            return
        window = self._windows.setdefault(key, [])
        if window and event.time < window[-1].time:
            insort(window, event, key=_time)
        else:
            window.append(event)
        oldest = self._oldest(event.time)
        if window[0].time < oldest:
            del window[: bisect_left(window, oldest, key=_time)]

    def _oldest(self, now: float) -> float:
        if self.follower:
            # Keep overdue events while a backlog is read, since `Heard` comes only at its end.
            now = min(now, max(self._watermark.until, now - BACKLOG))
        return now - self.span - LATE

    def _follow(self, key: str, time: float) -> None:
        self._followed[key] = max(time, self._followed.get(key, -inf))
        if window := self._windows.get(key):
            del window[: bisect_right(window, time, key=_time)]

    def held_keys(self) -> Collection[str]:
        return self._windows

    def forget(self, now: float) -> None:
        oldest = self._oldest(now)
        self._followed = {key: time for key, time in self._followed.items() if time >= oldest}
        self._windows = {k: w for k, w in self._windows.items() if w and w[-1].time >= oldest}

    def drop_before(self, key: str, since: float) -> None:
        window = self._windows.get(key, [])
        del window[: bisect_left(window, since, key=_time)]
        if not window:
            self._windows.pop(key, None)

    def size(self) -> int:
        return len(self._windows) + len(self._followed)

    def _bounds(self, window: list[Event], since: float, at: float) -> tuple[int, int]:
        first = bisect_left(window, max(since, at - self.span), key=_time)
        if not self.follower:
            return first, bisect_right(window, at, key=_time)
        # Add the wait to the event's time, as `moments` does, so that both round the same way.
        due = min(at, self._watermark.until)
        return first, bisect_right(window, due, key=lambda event: event.time + self._wait)

    def counted(self, key: str, since: float, at: float) -> list[Event]:
        window = self._windows.get(key, [])
        events = window[slice(*self._bounds(window, since, at))]
        if self.follower:
            return [e for e in events if e.time + self._wait <= self._watermark.of(e.node)]
        return events

    def judge(self, key: str, since: float, at: float) -> CheckResult:
        window = self._windows.get(key)
        if window is None or len(window) < self.count:
            return FAILS
        first, end = self._bounds(window, since, at)
        if end - first < self.count:
            return FAILS
        most = max(self.count, EVIDENCE)
        if self.follower:
            events = self.counted(key, since, at)[-most:]
        else:
            events = window[max(first, end - most) : end]
        if len(events) < self.count:
            return FAILS
        return CheckResult(CheckState.HOLDS, events=tuple(events))

    def moments(self, key: str, after: float) -> Iterable[float]:
        window = self._windows.get(key)
        if not window or window[-1].time + self._wait <= after:
            return ()
        later = window[bisect_left(window, after - self._wait, key=_time) :]
        if not self.follower:
            return [event.time for event in later]
        return [due for event in later if (due := event.time + self._wait) <= self._watermark.until]

    def progress(self, key: str, since: float, at: float) -> float:
        return len(self.counted(key, since, at)) / self.count

    @cached_property
    def wanted(self) -> str:
        text = f"{self.count} of {self.pattern}" if self.count > 1 else str(self.pattern)
        if self.follower:
            text += f" not followed by {self.follower}"
        return f"{text} within {format_duration(self.within)}"

    def describe(self, key: str, since: float, at: float) -> str:
        return f"{self.wanted}: saw {len(self.counted(key, since, at))}"


class AwaitedEvent(EventCheck):
    """An `event` in `verify`. A missing event is a failure only if the node's log can be read."""

    def judge(self, key: str, since: float, at: float) -> CheckResult:
        finding = super().judge(key, since, at)
        if finding is not FAILS:
            return finding
        if self._watermark.first == inf or self._watermark.lost(since, at):
            return UNKNOWN
        window = self._windows.get(key, [])
        waiting = [e for e in window if e.time + self._wait > self._watermark.of(e.node)]
        if self.follower and len(waiting) >= self.count:
            return CheckResult(CheckState.PENDING, waiting[self.count - 1].time)
        return FAILS
