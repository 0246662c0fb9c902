"""An event that has not come for so long."""

from math import inf

from pydantic import Field

from remediator.conditions.check import UNKNOWN, Finding, Listener, State
from remediator.conditions.events import EventPattern, Hearing, Pattern, Sieve
from remediator.conditions.keys import Keys, Scene
from remediator.model.facts import Event
from remediator.model.times import format_duration, iso
from remediator.syntax import templates
from remediator.syntax.values import Duration


class Condition(Keys):
    no_event: EventPattern
    for_: Duration = Field(alias="for")

    reads = {"for_": templates.duration}

    def check(self, scene: Scene) -> "SilenceCheck":
        pattern = Pattern(self.no_event, scene.context)
        return SilenceCheck(pattern, scene.seconds(self.for_), scene.hearing)


class SilenceCheck(Listener):
    needs_silence = True

    def __init__(self, pattern: Pattern, lasting: float, hearing: Hearing) -> None:
        self.pattern, self.patterns = pattern, (pattern,)
        self.span = lasting
        self._hearing = hearing
        self._last = -inf

    def take_event(self, event: Event, sieve: Sieve) -> None:
        if sieve.matches(self.pattern, event):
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
