"""The calls that undo each applied change, and when they are due."""

from typing import NamedTuple

from sqlalchemy import bindparam

from remediator.model.plans import Call, Plan
from remediator.store.database import Tx, time_of
from remediator.store.operations import Attempt
from remediator.store.rows import Rows
from remediator.store.tables import operations, runs, undos


class Undo(NamedTuple):
    operation: str
    run: str
    calls: list[Call]
    changed_at: float
    due_at: float | None
    failures: int
    held_by: str | None
    undo_run: str | None
    plan: Plan
    """The plan of the original change, as it was approved."""
    undo_after: float | None
    playbook: str
    target: str


_ROWS = Rows(undos, Undo, operations, runs)
change = _ROWS.change

_OPEN = (
    _ROWS.select.select_from(undos)
    .join(runs, runs.c.id == undos.c.run)
    .join(operations, operations.c.id == undos.c.operation)
    .where(undos.c.done_at.is_(None))
    .order_by(undos.c.changed_at.desc())
)
# Ordered by position in the run, which is right even if the clock was set back between changes.
_OF_RUN = (
    _OPEN.where(undos.c.run == bindparam("run"))
    .order_by(None)
    .order_by(operations.c.rung.desc(), operations.c.step.desc(), undos.c.changed_at.desc())
)
_CARRIED_OUT_BY = _OPEN.where(undos.c.undo_run == bindparam("run"))


def keep(tx: Tx, attempt: Attempt, calls: list[Call]) -> float | None:
    """Store the undo of a change. Returns when it is due, if the step has `undo_after`."""
    now = time_of(tx)
    due_at = None if attempt.undo_after is None else now + attempt.undo_after
    _ROWS.add(tx, operation=attempt.id, run=attempt.run, calls=calls, changed_at=now, due_at=due_at)
    return due_at


def of_run(tx: Tx, run: str) -> list[Undo]:
    """The undos of the run's changes that are not done yet, the latest change first."""
    return _ROWS.read(tx, _OF_RUN, run=run)


def carried_out_by(tx: Tx, undo_run: str) -> list[Undo]:
    return _ROWS.read(tx, _CARRIED_OUT_BY, run=undo_run)


def timed(tx: Tx, due_by: float | None = None) -> list[Undo]:
    due = undos.c.due_at.is_not(None) if due_by is None else undos.c.due_at <= due_by
    return _ROWS.read(tx, _OPEN.where(due))
