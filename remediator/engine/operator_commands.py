"""What a person can do to a run or an incident from outside it."""

from remediator.approvals import requests
from remediator.config.site import Site
from remediator.engine import ending, opening, undoing
from remediator.engine.controller import POLL
from remediator.ladder import policy
from remediator.model.errors import UserError
from remediator.store import audit, controllers, incidents, runs, undos
from remediator.store.database import Database, Tx
from remediator.store.liveness import state_lock


def runs_named(tx: Tx, id: str) -> list[runs.Summary]:
    """The runs that the id of a run, an incident or an approval stands for, oldest first."""
    if approval := requests.find(tx, id=id):
        id = approval.run
    if run := runs.find(tx, id):
        return [run]
    if found := runs.of_incident(tx, id):
        return found
    raise UserError(f"No incident, run or approval has the id {id}. See `remediate status`.")


def cancel_live(db: Database, id: str, actor: str) -> list[str]:
    """Returns the runs that were live. One with an executor ends a moment later."""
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


def cancel_and_wait(db: Database, id: str, actor: str) -> None:
    while cancel_live(db, id, actor):
        db.wait(POLL)


def cancel(db: Database, id: str, actor: str) -> str:
    """Stop a live run. For one that has ended, call off its timed undo."""
    if live := cancel_live(db, id, actor):
        return f"Cancelled {', '.join(live)}. A change that is under way finishes on the node."
    with db.write() as tx:
        named = [run.id for run in runs_named(tx, id)]
        begun = {undo.undo_run for run in named for undo in undos.of_run(tx, run) if undo.undo_run}
        begun = {run for run in begun if runs.get(tx, run).kind == "timed_undo"}
        if not sum(undoing.keep_changes(tx, run, actor) for run in named):
            raise UserError(f"{id} has ended, and has no timed undo to call off.")
    if stopped := [each for run in sorted(begun) for each in cancel_live(db, run, actor)]:
        return (
            f"Called off the timed undo, and cancelled {', '.join(stopped)}, which had begun it."
            " A change that is under way finishes on the node."
        )
    return f"Called off the timed undo. The change stays until `remediate undo {id}`."


def close(db: Database, id: str, actor: str, reason: str) -> str:
    with db.read() as tx:
        incident = runs_named(tx, id)[-1].incident
    if incident is None:
        raise UserError(f"{id} is a manual run, which has no incident. See `remediate cancel`.")
    cancel_live(db, incident, actor)
    with db.write() as tx:
        why = f"Closed by {actor}{f': {reason}' if reason else ''}"
        closed = incidents.close(tx, incident, why, actor)
        runs.wake(tx, runs_named(tx, incident)[-1].id)
    return f"Closed {incident}." if closed else f"{incident} was closed already."


def retry(db: Database, site: Site, id: str, actor: str, reason: str) -> tuple[runs.Summary, bool]:
    """Give an open incident a new run. Returns it, and whether a daemon is there to take it."""
    with db.write() as tx:
        incident = incidents.find(tx, runs_named(tx, id)[-1].incident or "")
        if incident is None or incident.run is None:
            raise UserError(f"{id} is not an incident's run. To try it again, start it again.")
        if incident.closed_at is not None:
            raise UserError(f"{incident.id} is closed. Its trigger opens a new one if need be.")
        if incident.outcome is None:
            raise UserError(f"{incident.id} has a run under way. See `remediate status`.")
        if incident.outcome not in policy.RETRIABLE:
            raise UserError(
                f"{incident.id} ended as {incident.outcome}, and only one that was observed,"
                f" expired or blocked can be retried. `remediate close {incident.id}` lets its"
                " trigger fire afresh."
            )
        if why := policy.why_withdrawn(site, runs.spec_of(tx, incident.run)):
            raise UserError(f"{incident.id} cannot be retried, because {why}.")
        summary = f"{actor} asks for a new run{f': {reason}' if reason else ''}"
        audit.append(
            tx, "incident.retried", summary, actor=actor, node=incident.node, incident=incident.id
        )
        runs.wake(tx, incident.run)
        return runs.get(tx, opening.start_again(tx, site, incident)), bool(controllers.daemons(tx))
