"""Close an incident, and stop listing the changes that its runs left."""

from remediator.approvals.actors import Actor
from remediator.config.site import Site
from remediator.engine import left_changes
from remediator.model.errors import UserError
from remediator.operator_commands import rights
from remediator.operator_commands.cancel import cancel_live
from remediator.operator_commands.ids import ids_named, incident_named, runs_named
from remediator.operator_commands.previews import Preview, require_as_seen
from remediator.store import alerts, incidents, operations, runs, standing_changes, undos
from remediator.store.database import Database, Tx

_STILL_FIRING = "Its alert is still firing, and opens no other incident until it fires anew."


def preview_close(tx: Tx, id: str) -> Preview:
    """Raises UserError if closing would change nothing."""
    incident = incidents.find(tx, incident_named(tx, id) or "")
    ids = ids_named(tx, incident.id if incident else id)
    left = [each for each in operations.left(tx) if each.run in ids]
    untimed = [x for x in standing_changes.every(tx) if x.run in ids and x.due_at is None]
    left += filter(None, (operations.find(tx, each.operation) for each in untimed))
    changes = [left_changes.in_words(each) for each in left]
    lines = ["The changes below stay in place, but are no longer listed."] if left else []
    if incident is None:
        if not left:
            raise _nothing_to_close(id)
        return Preview(lines, [x.id for x in left], changes=changes)
    named = runs_named(tx, incident.id)
    if incident.closed_at is None:
        live = [run.id for run in named if not run.ended_at and run.kind != "cleanup"]
        lines[:0] = [
            f"{incident.id} closes, whether or not the fault is gone. Its trigger can fire again.",
            *(f"{x} is cancelled. A change or a cleanup that has begun finishes." for x in live),
            *([_STILL_FIRING] if _is_firing(tx, incident.id) else []),
        ]
    elif not left:
        raise UserError(f"{incident.id} was closed already.")
    if any(undo.due_at for run in named for undo in undos.of_run(tx, run.id)):
        lines.append("Its timed undo still happens.")
    return Preview(lines, [incident.run, *(x.id for x in left)], changes=changes)


def _nothing_to_close(id: str) -> UserError:
    return UserError(f"{id} is a manual run, which has no incident. See `remediate cancel`.")


def _is_firing(tx: Tx, incident: str) -> bool:
    return any(not alert.resolved for alert in alerts.of_incident(tx, incident))


def close(
    db: Database, site: Site, actor: Actor, id: str, reason: str, *, seen: str | None = None
) -> str:
    """Close an incident, so that its trigger can fire again. Its run is cancelled.

    The changes that its runs left in place, or that a manual run left, are no longer listed.
    """

    def check(tx: Tx) -> None:
        require_as_seen(seen, lambda: preview_close(tx, id))

    why = f"Closed by {actor.name}{f': {reason}' if reason else ''}"
    with db.read() as tx:
        rights.require_control(tx, site, actor, id, "close an incident")
        incident = incident_named(tx, id)
    if incident:
        cancel_live(db, incident, actor.name, check=check)
    with db.write() as tx:
        if not incident:
            check(tx)
        named = runs_named(tx, incident or id)
        left = [run.id for run in named if _stop_listing(tx, run.id)]
        for run in left:
            summary = f"The changes that it left are no longer listed. {why}"
            runs.record(tx, runs.spec_of(tx, run), "run.closed", summary, actor=actor.name)
        dropped = f"The changes that {id} left are no longer listed." if left else ""
        if incident is None:
            if left:
                return dropped
            raise _nothing_to_close(id)
        closed = incidents.close(tx, incident, why, actor.name)
        runs.wake(tx, [run.id for run in named if run.kind != "cleanup"][-1])
        fires = _is_firing(tx, incident)
    said = f"Closed {incident}." if closed else f"{incident} was closed already."
    if fires:
        said += f" {_STILL_FIRING}"
    return f"{said} {dropped}".strip()


def _stop_listing(tx: Tx, run: str) -> int:
    """What the run left part way, and then whatever else no timer will put back."""
    return operations.forget_left(tx, run) + standing_changes.keep(tx, run)
