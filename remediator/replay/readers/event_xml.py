"""Reads event XML from Event Viewer or wevtutil, with or without a root element.

The text is searched rather than parsed. Windows writes characters that XML forbids, one damaged
event must not spoil the others, and a parser would take longer than the rest of a replay.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from html import escape, unescape

from remediator.model.event_data import named_values
from remediator.model.facts import Event
from remediator.replay.readers.dates import utc_time
from remediator.replay.readers.fields import event_id, level
from remediator.replay.readers.records import Record, Source, Unreadable

START = re.compile(r"<Event[\s>]")
_LONGEST_HEAD = 2000
_PROVIDER = re.compile(r"""<Provider\s(?:(?:[^<>]*?\s)??|[^<>]*?EventSource)Name=(["'])(.*?)\1""")
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:]]>|$)", re.DOTALL)
_LEAF = re.compile(r"<(?!Binary\b)\w[^<>]*+>(?:(?<=/>)|([^<]*+)</)")


def read_xml(source: Source) -> Iterator[Record]:
    for line, text in source.pieces(START):
        try:
            yield xml_event(text, source)
        except ValueError as error:
            yield Unreadable(f"line {line}", str(error))


def xml_event(text: str, source: Source) -> Event:
    """Reads the single event in `text`. Raises ValueError if the event is damaged."""
    head, _, rest = text.partition("</EventID>")
    if "</Event>" not in rest:
        raise ValueError("the event is cut short")
    name, id = _source_and_id(head[-_LONGEST_HEAD:])
    time = rest.partition("SystemTime=")[2]
    time = time[1 : time.find(time[:1], 1)]
    event = Event("", "", name, id, utc_time(time), "", _text(rest, "</Computer>"))
    if source.wanted(name, id):
        rest = _CDATA.sub(lambda literal: escape(literal[1]), rest)
        system, _, body = rest.partition("</System>")
        body, _, rendered = body.partition("<RenderingInfo")
        event.log, event.level = _text(system, "</Channel>"), level(_text(system, "</Level>"))
        event.params, event.message = _params(body), _message(rendered)
        event.data = named_values(body)
    return event


@lru_cache(maxsize=1024)
def _source_and_id(head: str) -> tuple[str, int]:
    """Cached, because events of one kind have identical text up to the id."""
    if not (provider := _PROVIDER.search(head)):
        raise ValueError("it names no Provider")
    return unescape(provider[2]), event_id(head.rpartition(">")[2])


def _text(xml: str, closing: str) -> str:
    before, found, _ = xml.partition(closing)
    return before.rpartition(">")[2].strip() if found else ""


def _message(rendered: str) -> str:
    return unescape(rendered.partition("<Message>")[2].partition("</Message>")[0].strip())


def _params(body: str) -> tuple[str, ...]:
    """The innermost elements of EventData or UserData."""
    inside = body.partition("Data")[2]
    return tuple(map(unescape, _LEAF.findall(inside)))
