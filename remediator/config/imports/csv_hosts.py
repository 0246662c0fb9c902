"""Reads a list of computers as `Get-ADComputer | Export-Csv` and Excel write it."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from remediator.config.imports.entry import Columns
from remediator.config.imports.listing import (
    MOST_BYTES,
    Contents,
    Host,
    Listing,
    SourceFailed,
    refuse_too_many,
)
from remediator.model.files import UnreadableFile, read_text
from remediator.model.text import hint, one_line

DISABLED = "the computer is disabled"
COMMENTED = "its line begins with #"

# Excel writes its booleans in the user's language.
_BOOLEANS = (
    "true/false yes/no 1/0 wahr/falsch vrai/faux verdadero/falso vero/falso verdadeiro/falso "
    "waar/onwaar sant/falskt sand/falsk sann/usann tosi/epätosi prawda/fałsz pravda/nepravda "
    "igaz/hamis doğru/yanliş истина/ложь"
)
_IS_ENABLED = {"": True} | {
    word: at == 0 for pair in _BOOLEANS.split() for at, word in enumerate(pair.split("/"))
}
_LINES_ABOVE_HEADER = 30
_DN = "distinguishedname"
_PART_OF_DN = re.compile(r"(?:^|,)\s*(CN|OU|DC)=((?:\\.|[^,\\])*)", re.IGNORECASE)


def read_hosts(path: Path, columns: Columns) -> Contents:
    try:
        # Excel saves in the computer's own code page. That matters only in a cell that is used.
        lines = io.StringIO(read_text(path, most=MOST_BYTES, errors="replace")).readlines()
    except UnreadableFile as error:
        raise SourceFailed(error.cause) from None
    above, delimiter, header = _find_header(lines, columns)
    table = _Table(header, columns)
    hosts: dict[str, Host] = {}
    disabled: dict[str, str] = {}
    commented = []
    for line, cells in _rows(lines, above + 1, delimiter):
        if cells == header:  # Two exports were joined.
            continue
        if cells[0].startswith("#"):
            # It may be a host whose first cell is a note such as `#1 printer`, so it is counted.
            with suppress(ValueError):
                commented += [table.read(cells)[0].name] if any(cells[1:]) else []
            continue
        try:
            host, is_enabled = table.read(cells)
            folded = host.name.casefold()
            if folded in (disabled if is_enabled else hosts):
                raise ValueError(f"{one_line(host.name)} is both enabled and disabled; keep one")
            if is_enabled:
                hosts[folded] = _joined(hosts.get(folded), host)
            else:
                disabled.setdefault(folded, host.name)
        except ValueError as error:
            raise SourceFailed(f"line {line}: {error}") from None
        refuse_too_many(len(hosts) + len(disabled))
    reasons = ((DISABLED, [*disabled.values()]), (COMMENTED, commented))
    left_out = {reason: names for reason, names in reasons if names}
    return Contents(Listing(hosts=list(hosts.values()), left_out=left_out))


def _folded(title: str) -> str:
    return re.sub(r"[\s_-]", "", title.casefold())


def _find_header(lines: list[str], columns: Columns) -> tuple[int, str, list[str]]:
    """The first line with a column that names the nodes: its index, its delimiter and its cells.

    `csv.Sniffer` refuses a single column, and would split `Name;Role, site` at the comma.
    """
    if not any(map(str.strip, lines)):
        raise SourceFailed("the file is empty")
    wanted = [columns.name] if columns.name else ["Name", columns.address or "DNSHostName"]
    for above, line in enumerate(lines[:_LINES_ABOVE_HEADER]):
        for delimiter in ",;\t|":
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                cells = [cell.strip() for cell in cells]
                if set(map(_folded, cells)) & set(map(_folded, wanted)):
                    return above, delimiter, cells
    # A file with no header could begin with a password, so its cells are not listed.
    raise SourceFailed(
        f"no column is called `{wanted[0]}`; if another column has the servers' names, "
        "say which, as in `columns: {name: Server}`"
    )


def _rows(lines: list[str], above: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
    while True:
        line = above + reader.line_num + 1
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error:
            raise SourceFailed(f"line {line}: its quotes do not pair up") from None
        if any(cells):
            yield line, cells


def _joined(earlier: Host | None, host: Host) -> Host:
    if not earlier:
        return host
    if repr(earlier.settings).casefold() != repr(host.settings).casefold():
        raise ValueError(f"{one_line(host.name)} is also on an earlier line, with another address")
    return earlier.model_copy(update={"groups": list(dict.fromkeys(earlier.groups + host.groups))})


class _Table:
    def __init__(self, header: list[str], columns: Columns) -> None:
        self._header = header
        self._address = self._column(columns.address, "DNSHostName")
        self._name = self._column(columns.name, "Name")
        self._enabled = self._column(columns.enabled, "Enabled")
        self._port = self._column(columns.port)
        has_only_dn = set(map(_folded, header)) & {"ou", _DN} == {_DN}
        self._groups = [
            self._column(_DN if _folded(title) == "ou" and has_only_dn else title)
            for title in columns.groups
        ]

    def _column(self, given: str | None, usual: str = "") -> int | None:
        title = given or usual
        found = [at for at, x in enumerate(self._header) if x and _folded(x) == _folded(title)]
        if found[1:]:
            raise SourceFailed(f"two columns are called `{title}`; rename one")
        if given and not found:
            raise SourceFailed(f"no column is called `{given}`{hint(given, self._header)}")
        return found[0] if found else None

    def read(self, cells: list[str]) -> tuple[Host, bool]:
        """The row's host, and whether it is enabled."""
        if any(cells[len(self._header) :]):
            raise ValueError("it has more cells than the header; put a cell's text in quotes")
        address = self._cell(cells, self._address)
        if not (name := self._cell(cells, self._name) or address):
            raise ValueError("it has no name")
        settings: dict[str, Any] = {"address": address} if address else {}
        if port := self._cell(cells, self._port):
            if not (port.isdecimal() and len(port) <= 5):
                raise ValueError(f"the port `{one_line(port, 20)}` is not a number")
            settings["port"] = int(port)
        enabled = self._cell(cells, self._enabled)
        if enabled.casefold() not in _IS_ENABLED:
            raise ValueError(f"`{one_line(enabled, 20)}` is neither True nor False")
        groups = [group for at in self._groups for group in _groups(self._cell(cells, at))]
        host = Host(name=name, groups=list(dict.fromkeys(groups)), settings=settings)
        return host, _IS_ENABLED[enabled.casefold()]

    def _cell(self, cells: list[str], at: int | None) -> str:
        if at is None:
            return ""
        title = self._header[at]
        if at >= len(cells):
            raise ValueError(f"it ends before the column `{title}`; was the file cut short?")
        if "\N{REPLACEMENT CHARACTER}" in cells[at]:
            raise ValueError(
                f"`{title}` is neither UTF-8 nor UTF-16 (was it saved as ANSI?); save it as UTF-8"
            )
        return cells[at]


def _groups(cell: str) -> list[str]:
    """The units of a distinguished name, outermost first, or else the names in a list."""
    if not _PART_OF_DN.match(cell):
        return [name.strip() for name in re.split(r"[,;\n]", cell) if name.strip()]
    units = [text for kind, text in _PART_OF_DN.findall(cell) if kind.upper() == "OU"]
    return [re.sub(r"\\(.)", r"\1", unit).strip() for unit in reversed(units)]
