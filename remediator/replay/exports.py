"""Reads exported files into recordings, keeping only the events that a trigger could match."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime, tzinfo
from pathlib import Path

from remediator.model.errors import UserError
from remediator.model.facts import Event
from remediator.model.text import one_line
from remediator.replay.readers.dates import Dates, OtherOrder
from remediator.replay.readers.formats import Format, format_of
from remediator.replay.readers.records import CounterValue, Source
from remediator.replay.recording import Recording, Wanted

Progress = Callable[[Path, float], None]
"""A callback that is given the fraction of a file that has been read, from 0 to 1."""


@dataclass(frozen=True)
class Options:
    """How to read what a file does not state: its time zone, date order, encoding and counters."""

    zone: tzinfo | None = None
    day_first: bool | None = None
    encoding: str | None = None
    counters: Mapping[str, str] = field(default_factory=dict)


def read_exports(
    paths: Sequence[Path], wanted: Wanted, options: Options, progress: Progress
) -> list[Recording]:
    formats = []
    for path in paths:
        with _opened(path, wanted, options) as source:
            formats.append(format_of(source))
    # Files given together come from one site, so prefer a counter log's zone to this computer's.
    stated = next((each.zone for each in formats if each.zone), None)
    assumed = replace(options, zone=options.zone or stated)
    recordings = []
    for path, format in zip(paths, formats, strict=True):
        with _opened(path, wanted, assumed) as source:
            try:
                recording = _read(path, format, source, progress)
            except OtherOrder:
                recording = _read(path, format, source, progress)
        if source.dates.local and recording.computers:
            recording.zone = _zone_name(source.dates.zone, format, options.zone, recording.first)
        recordings.append(recording)
    return recordings


@contextmanager
def _opened(path: Path, wanted: Wanted, options: Options) -> Iterator[Source]:
    if not path.is_file():
        cause = "is not a file; name the files themselves" if path.exists() else "does not exist"
        raise UserError(f"{path} {cause}.")
    try:
        # Unbuffered, so that `tell()` shows the progress of text read through the same descriptor.
        with path.open("rb", buffering=0) as file:
            dates = Dates(options.zone, options.day_first)
            yield Source(file, dates, wanted.names, options.encoding, options.counters)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise UserError(f"{path} is not in {options.encoding}; leave out --encoding.") from None
    except UserError as error:
        raise UserError(f"{path}: {one_line(str(error), 600)}") from None


def _read(path: Path, format: Format, source: Source, progress: Progress) -> Recording:
    recording = Recording(str(path), format.name)
    size = path.stat().st_size
    for count, record in enumerate(format.read(source), 1):
        if isinstance(record, Event):
            recording.records += 1
            recording.note_record(record.computer, record.time)
            if source.wanted(record.source, record.id):
                recording.events.append(record)
        elif isinstance(record, CounterValue):
            recording.add_reading((record.computer, record.probe, ""), record.time, record.value)
        else:
            recording.add_unreadable(record)
        if not count % 1024:
            progress(path, source.file.tell() / size)
    source.dates.finish()
    if not recording.computers and recording.examples:
        where, why = recording.examples[0]
        raise UserError(f"none of its records can be read. At {where}, {why}.")
    return recording


def _zone_name(zone: tzinfo | None, format: Format, given: tzinfo | None, at: float) -> str:
    if zone is format.zone is not None:
        return f"{zone}, as the header says"
    if zone is None:
        name = f"{datetime.fromtimestamp(at).astimezone().tzname()}, this computer's zone"
    else:
        name = str(zone) if zone is given else f"{zone}, the counter log's zone"
    return f"{name}. Change it with --zone"
