"""Reads events copied from Event Viewer, or printed by `wevtutil qe /f:text`.

Fields are found by their labels alone, since a forum may have stripped every line break.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

from remediator.model.facts import Event
from remediator.replay.readers import event_xml
from remediator.replay.readers.fields import event_of
from remediator.replay.readers.records import Record, Source, Unreadable

_LABELS = {
    "log": "Log Name|Protokollname|Nom du journal",
    "level": "Event Type|Level|Ereignistyp|Ebene|Niveau",
    "source": "Event Source|Source|Ereignisquelle|Quelle",
    "id": "Event ID|Ereigniskennung|Ereignis-ID|ID de l'événement|"
    "ID de l\N{RIGHT SINGLE QUOTATION MARK}événement",
    "date": "Date|Datum",
    "time": "Time|Zeit",
    "computer": "Computer|Ordinateur",
    "message": "Description|Beschreibung",
    "other": "Event Category|Task Category|Task|Opcode|Keywords|Keyword|User Name|User|"
    "Ereigniskategorie|Aufgabenkategorie|Schlüsselwörter|Benutzer|"
    "Catégorie de la tâche|Mots clés|Utilisateur",
}
_FIELDS = {label: field for field, labels in _LABELS.items() for label in labels.split("|")}
_LABEL = re.compile(rf"({'|'.join(_FIELDS)}) ?:")
# Some messages contain "Log Name:" too, so an event starts only where a source label follows.
START = re.compile(
    r"(?:Log\sName|Event\sType|Protokollname|Ereignistyp|Nom\sdu\sjournal)\s?:"
    r"(?=[^:]{0,300}(?:Source|Ereignisquelle|Quelle)\s?:)"
)
_AFTER_MESSAGE = re.compile(
    r"For more information, (?:see Help|click http)|Event Xml:|Ereignis-XML:|"
    r"XML de l.événement|Event\[\d+\]|^Data:\n0000:",
    re.MULTILINE,
)
_DATED_ID = re.compile(r"Event ID:\s*\d+\s*Date:|Date:[^\n]{8,50}\s*Event ID:")
_QUOTING = re.compile(r"^(?:> ?)+", re.MULTILINE)


def read_pasted(source: Source) -> Iterator[Record]:
    for line, piece in source.pieces(START):
        text, *headless = _split(_QUOTING.sub("", piece).replace("\N{NO-BREAK SPACE}", " "))
        try:
            yield _event(text, source)
        except ValueError as error:
            yield Unreadable(f"line {line}", str(error))
        for _ in headless:
            yield Unreadable(f"after line {line}", "an event lacks its first line")


def _split(text: str) -> list[str]:
    """Splits off events that lack their first line, which would look like part of a message."""
    starts = [found.start() for found in _DATED_ID.finditer(text)][1:]
    return [text[begin:end] for begin, end in pairwise([0, *starts, len(text)])]


def _event(text: str, source: Source) -> Event:
    fields: dict[str, str] = {}
    name, begin = "other", 0
    for label in _LABEL.finditer(text):
        fields.setdefault(name, " ".join(text[begin : label.start()].split()))
        name, begin = _FIELDS[label[1]], label.end()
        if name == "message":
            break
    rest = _AFTER_MESSAGE.split(text[begin:], maxsplit=1)[0].strip()
    fields.setdefault(name, rest if name == "message" else rest.partition("\n")[0])
    # Prefer the XML, which has parameters and a UTC time. If a forum mangled it, use the fields.
    if xml := event_xml.START.search(text, begin):
        with suppress(ValueError):
            event = event_xml.xml_event(text[xml.start() :], source)
            event.message = event.message or fields.get("message", "")
            return event
    # wevtutil prints local time, and yet ends it with a Z.
    fields["date"] = fields.get("date", "").removesuffix("Z")
    return event_of(fields, source)
