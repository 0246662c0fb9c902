"""Cancel a run or its timed undo, and close an incident."""

from remediator.approvals import requests
from remediator.approvals.actors import Actor
from remediator.engine import ending, undoing
from remediator.model.errors import UserError
from remediator.operator_commands.ids import runs_named
from remediator.operator_commands.rights import require_operator
from remediator.store import controllers, incidents, runs, undos
from remediator.store.database import Database
from remediator.store.liveness import state_lock


def cancel_live(db: Database, id: str, actor: str) -> list[str]:
    """Cancel the unfinished runs and return their ids. A run's live controller ends it shortly."""
    with state_lock(db, "executor") as free, db.write() as tx:
        alive = set() if free and db.is_sqlite else {row.id for row in controllers.alive(tx)}
        live = [run for run in runs_named(tx, id) if run.ended_at is None]
        for run in live:
            if not run.cancelled_by:
                runs.change(tx, run.id, cancelled_by=actor)
                runs.wake(tx, run.id)
                spec = runs.spec_of(tx, run.id)
                runs.record(tx, spec, "run.cancelled", f"{actor} cancels it", actor=actor)
                requests.withdraw(tx, run.id, f"{actor} cancelled the run", actor)
            if run.executor not in alive:
                ending.abandon(tx, run.id, f"Cancelled by {actor}.")
        return [run.id for run in live]


def cancel(db: Database, actor: Actor, id: str) -> str:
    """Stop a live run. For one that has ended, call off its timed undo."""
    require_operator(actor, "cancel a run")
    if live := cancel_live(db, id, actor.name):
        return f"Cancelled {', '.join(live)}. A change that is under way finishes on the node."
    with db.write() as tx:
        named = [run.id for run in runs_named(tx, id)]
        begun = {undo.undo_run for run in named for undo in undos.of_run(tx, run) if undo.undo_run}
        begun = {run for run in begun if runs.get(tx, run).kind == "timed_undo"}
        if not sum(undoing.keep_changes(tx, run, actor.name) for run in named):
            raise UserError(f"{id} has ended, and has no timed undo to call off.")
    if stopped := [each for run in sorted(begun) for each in cancel_live(db, run, actor.name)]:
        return (
            f"Called off the timed undo, and cancelled {', '.join(stopped)}, which had begun it."
            " A change that is under way finishes on the node."
        )
    return f"Called off the timed undo. The change stays until `remediate undo {id}`."


def close(db: Database, actor: Actor, id: str, reason: str) -> str:
    """Close an incident, so that its trigger can fire again. Its run is cancelled."""
    require_operator(actor, "close an incident")
    with db.read() as tx:
        incident = runs_named(tx, id)[-1].incident
    if incident is None:
        raise UserError(f"{id} is a manual run, which has no incident. See `remediate cancel`.")
    cancel_live(db, incident, actor.name)
    with db.write() as tx:
        why = f"Closed by {actor.name}{f': {reason}' if reason else ''}"
        closed = incidents.close(tx, incident, why, actor.name)
        runs.wake(tx, runs_named(tx, incident)[-1].id)
    return f"Closed {incident}." if closed else f"{incident} was closed already."
