"""The logs of a run's steps, as JSON."""

from typing import Any

from remediator.model.times import iso
from remediator.operator_commands.ids import runs_named
from remediator.store import step_logs
from remediator.store.database import Tx


def lines_of(tx: Tx, id: str, after: int = 0) -> list[dict[str, Any]]:
    """The lines of a run, or of an incident's runs, whose `seq` is above `after`."""
    named = runs_named(tx, id)
    # The lines of a rollout's nodes belong with the records of their own runs.
    own = [] if named[0].kind == "rollout" else [run.id for run in named]
    lines = step_logs.of_runs(tx, own, after)
    return [line._asdict() | {"at": iso(line.at, "milliseconds")} for line in lines]
