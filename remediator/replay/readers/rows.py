"""Splits a file into rows of cells separated by commas, semicolons or tabs."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from remediator.replay.readers.records import LONGEST, Source, Unreadable


def first_rows(head: str) -> Iterator[tuple[int, str, list[str]]]:
    """Tries each delimiter on the first lines. Yields the line's index, the delimiter and cells."""
    for above, line in enumerate(head.split("\n", 30)[:30]):
        for delimiter in "\t;,":
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
                if len(cells) > 1:
                    yield above, delimiter, [cell.strip() for cell in cells]


def rows(
    source: Source, above: int, delimiter: str, *, strict: bool
) -> Iterator[tuple[int, list[str]] | Unreadable]:
    """The rows that are not blank, each with the number of its first line."""
    with source.text() as text:
        lines = islice(iter(lambda: text.readline(LONGEST), ""), above, None)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
        while True:
            line = above + reader.line_num + 1
            try:
                cells = next(reader)
            except StopIteration:
                return
            except csv.Error as error:
                yield Unreadable(f"line {line}", f"its quotes do not pair up ({error})")
                continue
            if any(map(str.strip, cells)) and not cells[0].startswith("```"):
                yield line, cells
