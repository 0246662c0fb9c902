"""Reads counter logs in the CSV and TSV formats of Performance Monitor, relog and typeperf."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from math import isfinite, nan

from remediator.model.errors import UserError
from remediator.replay.readers.records import CounterValue, Record, Source, Unreadable
from remediator.replay.readers.rows import first_rows, rows


def _transport(*queues: str) -> list[str]:
    return [rf"MSExchangeTransport Queues\{queue} Queue Length" for queue in queues]


COUNTERS = {
    "queue.local": [
        [r"SMTP Server\Local Queue Length"],
        [r"MSExchangeMTA\Work Queue Length"],
        _transport("Submission", "Active Mailbox Delivery", "Retry Mailbox Delivery"),
    ],
    "queue.remote": [
        [r"SMTP Server\Remote Queue Length"],
        [r"MSExchangeIMC\Queued Outbound"],
        _transport(
            "Unreachable",
            *(
                f"{side}{state} Remote Delivery"
                for side in ("", "Internal ", "External ")
                for state in ("Active", "Retry")
            ),
        ),
    ],
}
"""For each probe, the sets of counters that add up to it. The first set that a log has is used."""

_PATH = re.compile(r"(?:\\\\(?P<computer>[^\\]+))?\\(?P<object>[^(\\]+)(\(.*\))?\\(?P<name>.+)")
_BIAS = re.compile(r"\((-?\d{1,3})\)$")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d*)?(?:e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class CounterLog:
    above: int
    delimiter: str
    header: list[str]

    @property
    def zone(self) -> timezone | None:
        """The zone in the header, given as minutes behind UTC at the time the log began."""
        bias = _BIAS.search(self.header[0])
        return timezone(timedelta(minutes=-int(bias[1]))) if bias else None

    def read(self, source: Source) -> Iterator[Record]:
        columns = self._columns(source.counters)
        first = True
        for row in rows(source, self.above + 1, self.delimiter, strict=True):
            if isinstance(row, Unreadable):
                yield row
                continue
            line, cells = row
            if cells[0].startswith("(PDH-"):
                if [cell.strip() for cell in cells[1:]] != self.header[1:]:
                    raise UserError(f"line {line} begins another log. Give each as its own file.")
                continue
            try:
                if first:
                    self._infer_date_format(source, cells[0])
                time = source.dates.parse(cells[0])
                values = {key: _total(cells, indexes) for key, indexes in columns.items()}
            except ValueError as error:
                yield Unreadable(f"line {line}", str(error))
                continue
            first = False
            for (computer, probe), value in values.items():
                yield CounterValue(computer, probe, time, value)

    def _infer_date_format(self, source: Source, stamp: str) -> None:
        dates = source.dates
        # Performance Monitor writes the month first in every region. A spreadsheet that reorders
        # the date also drops the milliseconds, so they show that the date is untouched.
        if not dates.unambiguous and re.fullmatch(
            r"\d\d/\d\d/\d{4} \d\d:\d\d:\d\d\.\d+", stamp.strip()
        ):
            dates.day_first = False
        # Keep the assumed zone if it agrees with the header's offset: it knows about summer time.
        if self.zone:
            assumed = datetime.fromtimestamp(dates.parse(stamp), self.zone).astimezone(dates.zone)
            if assumed.utcoffset() != self.zone.utcoffset(None):
                dates.zone = self.zone

    def _columns(self, chosen: Mapping[str, str]) -> dict[tuple[str, str], list[int]]:
        """By computer and probe, the columns to add up."""
        paths: dict[str, dict[int, re.Match[str]]] = defaultdict(dict)
        for index, cell in enumerate(self.header):
            if path := _PATH.fullmatch(cell):
                paths[path["computer"] or ""][index] = path
        columns = {
            (computer, probe): found
            for computer, own in paths.items()
            for probe in {**COUNTERS, **chosen}
            if (found := _columns_of(probe, own, chosen))
        }
        if not columns:
            raise UserError(
                f"it has no counter for a probe, such as {COUNTERS['queue.local'][0][0]}. Name "
                f"one with --counter PROBE=COUNTER. It has: {', '.join(self.header[1:6])}"
            )
        return columns


def _columns_of(
    probe: str, paths: dict[int, re.Match[str]], chosen: Mapping[str, str]
) -> list[int]:
    def counter(index: int) -> str:
        return f"{paths[index]['object']}\\{paths[index]['name']}".casefold()

    if probe in chosen:
        part = chosen[probe].casefold()
        found = [at for at in paths if part in paths[at][0].casefold() or part in counter(at)]
    else:
        sets = ({name.casefold() for name in names} for names in COUNTERS[probe])
        found = next(filter(None, ([at for at in paths if counter(at) in s] for s in sets)), [])
    return [at for at in found if "(_total)" in paths[at][0].casefold()] or found


def _total(cells: list[str], indexes: list[int]) -> float:
    if max(indexes) >= len(cells):
        raise ValueError("the row is cut short")
    values = []
    for text in filter(None, (cells[index].strip() for index in indexes)):
        if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text):
            raise UserError(
                f"the comma in {text} could mark thousands or decimals. "
                "Use the file as Performance Monitor wrote it."
            )
        if not _NUMBER.fullmatch(text) or not isfinite(value := float(text.replace(",", "."))):
            raise ValueError(f"{text!r} is not a number")
        values.append(value)
    return sum(values) if values else nan


def find_counter_log(head: str) -> CounterLog | None:
    for above, delimiter, cells in first_rows(head):
        # In a spreadsheet, people rename the first heading.
        marked = cells[0].startswith("(PDH-") or cells[1].startswith("\\\\")
        if marked and _PATH.fullmatch(cells[1]):
            return CounterLog(above, delimiter, cells)
    return None
