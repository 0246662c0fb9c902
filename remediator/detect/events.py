"""The conditions on events: `event`, with or without `not_followed_by`, and `no_event`."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Iterable
from functools import cached_property
from math import inf
from operator import attrgetter

from remediator.config.playbook import EventPattern
from remediator.detect.check import FAILS, LATE, UNKNOWN, Check, Finding, State
from remediator.model.facts import Event, EventFilter, Heard
from remediator.model.times import format_duration, iso
from remediator.notation.templates import Context, holds, plain

EVIDENCE = 50
"""A match carries at most this many of a condition's events, unless its `count` is more."""
BACKLOG = 86400.0

_time = attrgetter("time")


class Pattern:
    def __init__(self, written: EventPattern, context: Context) -> None:
        log, source = (str(plain(name, context)) for name in (written.log, written.source))
        self.filter = EventFilter(log, source, tuple(written.id))
        self.contains = "" if written.contains is None else str(plain(written.contains, context))
        self._log, self._source = log.casefold(), source.casefold()
        self._text = self.contains.casefold()
        self._where = written.where
        self._context = context

    def names(self, event: Event) -> bool:
        """Whether the log, source and id are right, whatever the event says."""
        return (
            (not self.filter.ids or event.id in self.filter.ids)
            and (not self._source or event.source.casefold() == self._source)
            and (not self._log or not event.log or event.log.casefold() == self._log)
        )

    def matches(self, event: Event) -> bool:
        """Raises `TemplateError` where `where` cannot be worked out for this event."""
        if not self.names(event):
            return False
        if self._text and self._text not in "\0".join((*event.params, event.message)).casefold():
            return False
        return self._where is None or holds(self._where, {**self._context, "event": event})

    def __str__(self) -> str:
        words = [self.filter.source or self.filter.log, "/".join(map(str, self.filter.ids))]
        if self.contains:
            words.append(f"containing {self.contains}")
        if self._where:
            words.append(f"where {self._where}")
        return " ".join(filter(None, words))


class Hearing:
    """Up to when the silence of a target's nodes can be believed."""

    def __init__(self, nodes: Iterable[str] = ()) -> None:
        self._heard = dict.fromkeys(nodes, -inf)
        self.first = inf
        self.until = -inf

    def feed(self, heard: Heard) -> None:
        self._heard[heard.node] = max(heard.time, self._heard.get(heard.node, -inf))
        self.first = min(self.first, heard.time)
        times = self._heard.values()
        # A cluster's passive node can be down for weeks, and must not blind the other.
        self.until = max(min(times), max(times) - LATE)

    def of(self, node: str) -> float:
        return min(self.until, self._heard.get(node, -inf))

    def lost(self, since: float, at: float) -> bool:
        return at - max([since, *self._heard.values()]) > LATE


class EventCheck(Check):
    def __init__(
        self,
        pattern: Pattern,
        count: int,
        within: float,
        follower: Pattern | None,
        hearing: Hearing,
    ) -> None:
        self.pattern, self.count, self.within, self.follower = pattern, count, within, follower
        self._hearing = hearing
        # An event counts only once its follower is overdue, so the window is shifted by that wait.
        self._wait = within if follower else 0.0
        self.span = within + self._wait
        self.windows: dict[str, list[Event]] = {}
        self._followed: dict[str, float] = {}

    def add(self, key: str, event: Event) -> None:
        if self.follower and event.time < self._followed.get(key, -inf):
            return
        window = self.windows.setdefault(key, [])
        if window and event.time < window[-1].time:
            insort(window, event, key=_time)
        else:
            window.append(event)
        oldest = self._oldest(event.time)
        if window[0].time < oldest:
            del window[: bisect_left(window, oldest, key=_time)]

    def _oldest(self, now: float) -> float:
        if self.follower:
            # An overdue event must outlive a backlog, since `Heard` comes only at its end.
            now = min(now, max(self._hearing.until, now - BACKLOG))
        return now - self.span - LATE

    def follow(self, key: str, time: float) -> None:
        self._followed[key] = max(time, self._followed.get(key, -inf))
        self.drop(key, time)

    def drop(self, key: str, up_to: float) -> None:
        if window := self.windows.get(key):
            del window[: bisect_right(window, up_to, key=_time)]

    def forget(self, now: float) -> None:
        """Let go of the keys that have gone quiet."""
        oldest = self._oldest(now)
        self._followed = {key: time for key, time in self._followed.items() if time >= oldest}
        self.windows = {k: w for k, w in self.windows.items() if w and w[-1].time >= oldest}

    def size(self) -> int:
        return len(self.windows) + len(self._followed)

    def _bounds(self, window: list[Event], since: float, at: float) -> tuple[int, int]:
        first = bisect_left(window, max(since, at - self.span), key=_time)
        if not self.follower:
            return first, bisect_right(window, at, key=_time)
        # Adding the wait, as `moments` does, rounds as it does.
        due = min(at, self._hearing.until)
        return first, bisect_right(window, due, key=lambda event: event.time + self._wait)

    def counted(self, key: str, since: float, at: float) -> list[Event]:
        window = self.windows.get(key, [])
        events = window[slice(*self._bounds(window, since, at))]
        if self.follower:
            return [e for e in events if e.time + self._wait <= self._hearing.of(e.node)]
        return events

    def judge(self, key: str, since: float, at: float) -> Finding:
        window = self.windows.get(key)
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
        return Finding(State.HOLDS, events=tuple(events))

    def moments(self, key: str, after: float) -> Iterable[float]:
        window = self.windows.get(key)
        if not window or window[-1].time + self._wait <= after:
            return ()
        later = window[bisect_left(window, after - self._wait, key=_time) :]
        if not self.follower:
            return [event.time for event in later]
        return [due for event in later if (due := event.time + self._wait) <= self._hearing.until]

    @cached_property
    def wanted(self) -> str:
        text = f"{self.count} of {self.pattern}" if self.count > 1 else str(self.pattern)
        if self.follower:
            text += f" not followed by {self.follower}"
        return f"{text} within {format_duration(self.within)}"

    def describe(self, key: str, since: float, at: float) -> str:
        return f"{self.wanted}: saw {len(self.counted(key, since, at))}"


class AwaitedEvent(EventCheck):
    """An `event` in `verify`. That it never came is known only of a node that answers."""

    def judge(self, key: str, since: float, at: float) -> Finding:
        finding = super().judge(key, since, at)
        if finding is not FAILS:
            return finding
        if self._hearing.first == inf or self._hearing.lost(since, at):
            return UNKNOWN
        window = self.windows.get(key, [])
        waiting = [e for e in window if e.time + self._wait > self._hearing.of(e.node)]
        if self.follower and len(waiting) >= self.count:
            return Finding(State.PENDING, waiting[self.count - 1].time)
        return FAILS


class SilenceCheck(Check):
    def __init__(self, pattern: Pattern, lasting: float, hearing: Hearing) -> None:
        self.pattern = pattern
        self.span = lasting
        self._hearing = hearing
        self._last = -inf

    def add(self, event: Event) -> None:
        self._last = max(self._last, event.time)

    def judge(self, key: str, since: float, at: float) -> Finding:
        began = max(self._last, since if since > -inf else self._hearing.first)
        if self._hearing.lost(began, at):
            return UNKNOWN
        if min(at, self._hearing.until) - began < self.span:
            return Finding(State.PENDING, began)
        return Finding(State.HOLDS, self._last)

    def describe(self, key: str, since: float, at: float) -> str:
        seen = f"last seen at {iso(self._last)}" if self._last > -inf else "none seen"
        if self._hearing.lost(since, at):
            seen += ", but the log cannot be read"
        return f"no {self.pattern} for {format_duration(self.span)}: {seen}"
