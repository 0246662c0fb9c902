"""Detects a file's format from its content, ignoring its name."""

from collections.abc import Callable, Iterator
from datetime import tzinfo
from typing import NamedTuple

from remediator.model.errors import UserError
from remediator.replay.readers import binary, event_xml, pasted
from remediator.replay.readers.counters import find_counter_log
from remediator.replay.readers.records import Record, Source
from remediator.replay.readers.tables import find_table

HEAD = 1 << 20
"""How many characters are examined. A counter log's header alone can be very long."""


class Format(NamedTuple):
    name: str
    read: Callable[[Source], Iterator[Record]]
    zone: tzinfo | None = None
    """The time zone, if the file states one."""


def format_of(source: Source) -> Format:
    magic = source.file.read(8)
    if magic == b"ElfFile\0":
        return Format(".evtx", binary.read_evtx)
    if magic[4:] == b"LfLe":
        return Format(".evt", binary.read_evt)
    with source.text() as text:
        head = text.read(HEAD)
    if not head.strip():
        raise UserError("it is empty.")
    if table := find_table(head):
        return Format("text with tabs" if table.delimiter == "\t" else "CSV", table.read)
    if log := find_counter_log(head):
        return Format("counter log", log.read, log.zone)
    # Pasted text can contain XML and XML can contain pasted text, so whichever starts first wins.
    paste, xml = pasted.START.search(head), event_xml.START.search(head)
    if paste and not (xml and xml.start() < paste.start()):
        return Format("event text", pasted.read_pasted)
    if xml or "<Events" in head:
        return Format("XML", event_xml.read_xml)
    raise UserError(
        "no events or counters were found in it. Give an .evtx or .evt file, Event Viewer's XML, "
        "CSV or text, the CSV of Get-WinEvent, or a counter log (relog LOG.blg -f CSV -o LOG.csv)."
    )
