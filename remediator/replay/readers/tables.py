"""Reads tables of events: Event Viewer's CSV and text, old and new, and Export-Csv's output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from remediator.model.errors import UserError
from remediator.model.facts import Event
from remediator.replay.readers.dates import is_stamp
from remediator.replay.readers.fields import event_of, is_id
from remediator.replay.readers.records import LONGEST, Record, Source, Unreadable
from remediator.replay.readers.rows import first_rows, rows

# Each field's headings in order of preference, in lower case with no spaces or punctuation.
_HEADINGS = {
    "date": "timecreated timegenerated dateandtime datumunduhrzeit dateetheure fechayhora date "
    "datum",
    "time": "time uhrzeit zeit",
    "source": "providername source quelle origen",
    "id": "eventid id event ereignisid ereignis iddelévénement iddelevento instanceid",
    "level": "level leveldisplayname entrytype type ebene typ niveau nivel",
    "log": "logname log",
    "computer": "machinename computer computername",
    "message": "message description beschreibung",
}
_VIEWER = {"level": 0, "date": 1, "source": 2, "id": 3, "message": 5}
_OLD_VIEWER = {"date": 0, "time": 1, "source": 2, "level": 3, "id": 5, "computer": 7, "message": 8}
_DATED = re.compile(r"\d+[-/.]\d+[-/.]\d")
_COLUMN_NAMES = {"date": "TimeCreated", "source": "ProviderName", "id": "Id"}


@dataclass(frozen=True)
class Table:
    above: int
    """The number of lines before the first record."""
    delimiter: str
    columns: dict[str, int]
    header: list[str]
    loose: bool
    """Whether the message comes last and may continue, unquoted, over further cells and lines."""

    def read(self, source: Source) -> Iterator[Record]:
        last: Event | None = None
        for row in rows(source, self.above, self.delimiter, strict=not self.loose):
            if isinstance(row, Unreadable):
                yield row
                continue
            line, cells = row
            if cells[0].startswith("#TYPE") or cells == self.header:
                continue
            try:
                event = event_of(self._fields(cells), source)
            except ValueError as error:
                if last and self._continues(cells) and len(last.message) < LONGEST:
                    last.message += "\n" + self.delimiter.join(cells)
                else:
                    yield Unreadable(f"line {line}", str(error))
                continue
            if last:
                yield last
            last = event
        if last:
            yield last

    def _fields(self, cells: list[str]) -> dict[str, str]:
        fields = {name: cells[at] for name, at in self.columns.items() if at < len(cells)}
        if (at := self.columns["message"]) >= len(self.header) - 1:
            fields["message"] = self.delimiter.join(cells[at:]).rstrip(self.delimiter)
        return fields

    def _continues(self, cells: list[str]) -> bool:
        fields = self._fields(cells)
        dated = _DATED.match(fields.get("date", ""))
        return self.loose and not dated and not is_id(fields.get("id", ""))


def find_table(head: str) -> Table | None:
    """Recognizes a table by its header, or by its first record if it has no header that we know."""
    lacking, first = None, None
    for above, delimiter, cells in first_rows(head):
        columns = _named_columns(cells)
        missing = [name for field, name in _COLUMN_NAMES.items() if field not in columns]
        if not missing:
            # Event Viewer gives the message's column no heading.
            unnamed = "message" not in columns
            columns.setdefault("message", max(at for at, cell in enumerate(cells, 1) if cell))
            return Table(above + 1, delimiter, columns, cells, unnamed and delimiter == "\t")
        if len(missing) == 1 and len(columns) > 2:
            lacking = missing[0]
        # Remember the first dated line: it may be a damaged record, and must not be skipped as a
        # title.
        if first is None and len(cells) >= 5 and any(map(_DATED.match, cells[:2])):
            first = above
        start = above if first is None else first
        if not lacking and len(cells) >= 5 and is_stamp(cells[1]) and is_id(cells[3]):
            return Table(start, delimiter, _VIEWER, [], delimiter == "\t")
        if len(cells) >= 8 and is_stamp(f"{cells[0]} {cells[1]}") and is_id(cells[5]):
            return Table(start, delimiter, _OLD_VIEWER, [], True)
    if lacking:
        raise UserError(f"it has no {lacking} column. Export it again with that column.")
    return None


def _named_columns(cells: list[str]) -> dict[str, int]:
    at = {re.sub(r"[\W_]", "", cell).casefold(): index for index, cell in enumerate(cells)}
    columns = {
        field: at[name]
        for field, names in _HEADINGS.items()
        for name in reversed(names.split())
        if name in at
    }
    if "date" not in columns and "time" in columns:
        columns["date"] = columns.pop("time")
    return columns
