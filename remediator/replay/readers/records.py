"""The input that every reader takes, and the records that it yields."""

import io
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple

from remediator.model.facts import Event
from remediator.replay.readers.dates import Dates

LONGEST = 4_000_000
"""The most characters in one record. This limits the memory that a damaged file can take."""


class CounterValue(NamedTuple):
    computer: str
    probe: str
    time: float
    value: float
    """NaN where the counter is blank."""


class Unreadable(NamedTuple):
    where: str
    why: str


Record = Event | CounterValue | Unreadable


@dataclass
class Source:
    file: BinaryIO
    dates: Dates
    wanted: Callable[[str, int], bool]
    """Whether a trigger names an event source and id.

    For any other event, a reader need only fill in the source, id, time and computer.
    """
    encoding: str | None = None
    counters: Mapping[str, str] = field(default_factory=dict)
    """From `--counter`: for each probe, part of the name of the counter to read it from."""

    def text(self) -> io.TextIOWrapper:
        """Opens the file as text from its start. Closing the result leaves `file` open."""
        self.file.seek(0)
        encoding = self.encoding or json.detect_encoding(self.file.read(4))
        text = open(self.file.fileno(), encoding=encoding, errors="replace", closefd=False)  # noqa: SIM115
        text.seek(0)
        return text

    def pieces(self, start: re.Pattern[str]) -> Iterator[tuple[int, str]]:
        """Splits the text at each match of `start`, and yields each piece with its line number."""
        line, rest = 1, ""
        with self.text() as text:
            while block := text.read(1 << 16):
                rest += block
                begin = 0
                for found in start.finditer(rest, 1):
                    piece = rest[begin : found.start()]
                    if begin or start.match(piece):
                        yield line, piece
                    line += piece.count("\n")
                    begin = found.start()
                rest = rest[begin:]
                if len(rest) > LONGEST:
                    if start.match(rest):
                        yield line, rest[:LONGEST]
                    line += rest.count("\n", 0, -100)
                    rest = rest[-100:]
        if start.match(rest):
            yield line, rest
