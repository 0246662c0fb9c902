"""Prints the logs of steps among the audit records of their run."""

from collections.abc import Iterable, Iterator
from heapq import merge
from typing import Any

from rich.console import Console

from remediator.cli import story
from remediator.engine.controller import POLL
from remediator.operator_commands.ids import runs_named
from remediator.operator_commands.step_log import lines_of
from remediator.store import audit
from remediator.store.database import Database

Entry = dict[str, Any]

_STYLES = {"error": "red", "warning": "yellow", "stderr": "yellow"}


def in_order(records: Iterable[Entry], lines: Iterable[Entry]) -> Iterator[Entry]:
    """`lines` come from `operator_commands.step_log.lines_of`. Each goes before its result."""
    return merge(lines, records, key=lambda entry: entry["at"])


def later(db: Database, told: Entry) -> Iterator[Entry]:
    """What happens after the story that was `told`, until each of its runs has ended."""
    id = told["id"]
    about = {"incident" if "runs" in told else "run": id}
    records, lines, record, line = told["records"], told["log"], 0, 0
    while True:
        record = records[-1]["seq"] if records else record
        line = lines[-1]["seq"] if lines else line
        with db.read() as tx:
            # In this order, so that no ending is seen without all that came before it.
            ended = all(run.ended_at for run in runs_named(tx, id))
            records = list(audit.search(tx, after=record, **about))
            lines = lines_of(tx, id, line)
        yield from in_order(records, lines)
        if ended:
            return
        db.wait(POLL)


def tell(console: Console, entry: Entry, about: str = "") -> None:
    """Print an audit record, or a line of a log."""
    if "stream" not in entry:
        story.tell(console, entry, about)
        return
    label = "log" if entry["stream"] in ("host", "cut") else entry["stream"]
    text = f"[{about}] {entry['text']}" if about else entry["text"]
    story.line(console, entry["at"], f"  {label}", _STYLES.get(label, "dim"), text)
