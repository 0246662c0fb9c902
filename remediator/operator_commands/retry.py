"""Give an open incident a new run."""

from remediator.approvals.actors import Actor
from remediator.config.site import Site
from remediator.engine import opening
from remediator.ladder import policy
from remediator.model.errors import UserError
from remediator.operator_commands import rights
from remediator.operator_commands.ids import runs_named
from remediator.operator_commands.views import NO_DAEMON
from remediator.store import audit, controllers, incidents, runs
from remediator.store.database import Database


def retry(db: Database, site: Site, actor: Actor, id: str, reason: str) -> tuple[runs.Summary, str]:
    """Returns the new run, and what to tell the person."""
    with db.write() as tx:
        rights.require_control(tx, site, actor, id, "retry an incident")
        incident = incidents.find(tx, runs_named(tx, id)[-1].incident or "")
        if incident is None or incident.run is None:
            raise UserError(f"{id} is not an incident's run. Repeat the command that started it.")
        if incident.closed_at is not None:
            raise UserError(f"{incident.id} is closed. If the fault returns, a new incident opens.")
        if incident.outcome is None:
            raise UserError(f"{incident.id} has a run under way. See `remediate status`.")
        if incident.outcome not in policy.RETRIABLE:
            raise UserError(
                f"{incident.id} ended as {incident.outcome}, and only one that was observed,"
                f" expired or blocked can be retried. `remediate close {incident.id}` lets its"
                " trigger fire again."
            )
        if why := policy.why_withdrawn(site, runs.spec_of(tx, incident.run)):
            raise UserError(f"{incident.id} cannot be retried, because {why}.")
        summary = f"{actor.name} asks for a new run{f': {reason}' if reason else ''}"
        audit.append(
            tx,
            "incident.retried",
            summary,
            actor=actor.name,
            node=incident.node,
            incident=incident.id,
        )
        runs.wake(tx, incident.run)
        run = runs.get(tx, opening.start_again(tx, site, incident))
        # The playbook may have gained a step on another node since the last run.
        rights.require_spec(site, actor, runs.spec_of(tx, run.id), "retry an incident")
        lines = [f"Started {run.id}. Follow it with `remediate show {run.incident}`."]
        if run.dry_run:
            lines.append(f"It only plans, because the mode of {run.playbook} there is not `act`.")
        if not controllers.daemons(tx):
            lines.append(NO_DAEMON)
        return run, " ".join(lines)
