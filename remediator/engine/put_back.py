"""Records that a change has been put back, by an undo or by a rollback."""

from remediator.model.times import format_duration, iso
from remediator.store import operations, runs, undos
from remediator.store.database import Tx, time_of


def call_done(tx: Tx, operation: str) -> None:
    if undo := undos.call_done(tx, operation):
        done(tx, undo)


def done(tx: Tx, undo: undos.Undo) -> str:
    now = time_of(tx)
    undos.change(tx, undo.operation, done_at=now)
    operations.change(tx, undo.operation, left_at=None)
    gap = format_duration(now - undo.changed_at)
    summary = f"The change stood for {gap}, from {iso(undo.changed_at)} to {iso(now)}."
    detail = {"operation": undo.operation, "from": undo.changed_at, "to": now}
    # Recorded under the run that made the change, because people look for it there.
    runs.record(tx, runs.spec_of(tx, undo.run), "undo.done", summary, detail=detail)
    return summary
