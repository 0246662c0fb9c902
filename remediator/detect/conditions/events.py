"""What the conditions on events share: patterns, `per` keys, and how far the logs were read."""

from collections.abc import Callable, Iterable
from math import inf
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from remediator.model.base import Model
from remediator.model.errors import UserError
from remediator.model.facts import Event, EventFilter, Heard
from remediator.model.secrets import conceal
from remediator.model.templates import Context, TemplateError, holds, plain, render
from remediator.model.values import listed

Say = Callable[[Any], str]
"""Gives a value of a playbook as people read it, with the vars filled in."""

LATE = 60.0
"""How many seconds one node's events may lag another's. A node further behind counts as down."""
MAX_AGE = 3600.0
"""An event that is older when it is read is stored, but starts nothing."""
LONGEST_KEY = 500
"""The longest `per` key. PostgreSQL cannot index much more, and cutting a key would change it."""


def _event_id(value: int) -> int:
    if not 0 <= value <= 0xFFFF:
        raise ValueError(f"an event's id is at most 65535; did you mean {value & 0xFFFF}?")
    return value


EventIds = Annotated[
    list[Annotated[int, AfterValidator(_event_id)]],
    BeforeValidator(listed, json_schema_input_type=list[int] | int),
]


class EventPattern(Model):
    log: str = "Application"
    source: str = ""
    id: EventIds = []
    contains: str | None = None
    where: str | None = None

    def in_words(self, say: Say) -> str:
        words = [f"event {' or '.join(map(str, self.id))}" if self.id else "an event"]
        words += [f"from {say(self.source)}"] if self.source else []
        words += [f"in the {say(self.log)} log"] if self.log else []
        words += [f"that contains {say(self.contains)}"] if self.contains else []
        return " ".join(words) + (f" (only if {self.where})" if self.where else "")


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
        """Raises `TemplateError` if `where` cannot be evaluated for this event."""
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


class EventMatcher:
    """Evaluates `where` and `per` for events. An event on which either fails is left out."""

    def __init__(self, per: str | None, context: Context) -> None:
        self._per, self._context = per, context
        self.fault = ""
        """Why the last event was left out."""

    def matches(self, pattern: Pattern, event: Event) -> bool:
        try:
            return pattern.matches(event)
        except UserError as error:
            self.fault = f"`where` left out {event.source} {event.id}: {error}"
            return False

    def key(self, event: Event) -> str | None:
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


class Watermark:
    """The time up to which a target's logs have been read, so a missing event is really absent."""

    def __init__(self, nodes: Iterable[str] = ()) -> None:
        self._heard = dict.fromkeys(nodes, -inf)
        self.first = inf
        self.until = -inf

    def feed(self, heard: Heard) -> None:
        self._heard[heard.node] = max(heard.time, self._heard.get(heard.node, -inf))
        self.first = min(self.first, heard.time)
        times = self._heard.values()
        # A passive node can be down for weeks, and must not hold back detection on the other.
        self.until = max(min(times), max(times) - LATE)

    def of(self, node: str) -> float:
        return min(self.until, self._heard.get(node, -inf))

    def lost(self, since: float, at: float) -> bool:
        """Whether, at `at`, no node has been heard from for too long, counting from `since`."""
        return at - max([since, *self._heard.values()]) > LATE
