"""Reads binary event logs: .evtx, and the .evt of Windows 2003 and earlier."""

import io
import struct
from collections.abc import Iterator
from datetime import UTC
from itertools import count
from typing import Any

from evtx import PyEvtxParser

from remediator.model.errors import UserError
from remediator.model.facts import Event
from remediator.replay.readers.event_xml import xml_event
from remediator.replay.readers.records import Record, Source, Unreadable

_EVTX_HEADER, _EVTX_CHUNK, _EVTX_CHUNK_COUNT_AT = 4096, 65536, 42
_EVT_LEVELS = {1: "error", 2: "warning"}


def read_evtx(source: Source) -> Iterator[Record]:
    file = source.file
    size = file.seek(0, io.SEEK_END)
    if size < _EVTX_HEADER:
        raise UserError("it is an .evtx file that is cut short. Copy or export it again.")
    file.seek(_EVTX_CHUNK_COUNT_AT)
    (chunks,) = struct.unpack("<H", file.read(2))
    if size < _EVTX_HEADER + chunks * _EVTX_CHUNK:
        yield Unreadable("its end", "the file is cut short, and the rest of the log is missing")
    file.seek(0)
    try:
        records = PyEvtxParser(file, number_of_threads=1, indent=False).records()
    except (RuntimeError, OSError) as error:
        raise UserError(f"it is a damaged .evtx file ({error}). Export it again.") from None
    for number in count(1):
        try:
            if (record := next(records, None)) is None:
                return
            yield xml_event(record["data"], source)
        except (RuntimeError, ValueError) as error:
            yield Unreadable(f"record {number}", str(error))


def read_evt(source: Source) -> Iterator[Record]:
    try:
        import pyevt  # type: ignore[import-not-found]
    except ImportError:
        raise UserError(
            "reading .evt needs another package. Run: pip install 'remediator[evt]'"
        ) from None
    try:
        log = pyevt.open_file_object(source.file)
    except OSError:
        raise UserError("it is a damaged .evt file. Save it again from Event Viewer.") from None
    for index in range(log.number_of_records):
        try:
            yield _evt_event(log.get_record(index))
        except (OSError, ValueError):
            yield Unreadable(f"record {index + 1}", "it is damaged")


def _evt_event(record: Any) -> Event:
    return Event(
        node="",
        log="",
        source=record.source_name or "",
        id=record.event_identifier & 0xFFFF,
        time=record.creation_time.replace(tzinfo=UTC).timestamp(),
        level=_EVT_LEVELS.get(record.event_type, "information"),
        computer=record.computer_name or "",
        params=tuple(text or "" for text in record.strings),
    )
