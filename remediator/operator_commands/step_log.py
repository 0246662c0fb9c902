"""The logs of a run's steps, as JSON."""

from typing import Any

from remediator.model.times import iso
from remediator.operator_commands.ids import runs_named
from remediator.store import step_logs
from remediator.store.database import Tx


def lines_of(tx: Tx, id: str, after: int = 0) -> list[dict[str, Any]]:
    """The lines of a run, or of an incident's runs, whose `seq` is above `after`."""
    lines = step_logs.of_runs(tx, [run.id for run in runs_named(tx, id)], after)
    return [line._asdict() | {"at": iso(line.at, "milliseconds")} for line in lines]
