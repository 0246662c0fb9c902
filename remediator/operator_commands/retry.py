"""Give an open incident a new run."""

from remediator.approvals.actors import Actor
from remediator.approvals.wording import subject
from remediator.config.site import Site
from remediator.engine import opening
from remediator.ladder import policy
from remediator.model.errors import UserError
from remediator.operator_commands import rights
from remediator.operator_commands.ids import incident_named
from remediator.operator_commands.previews import Preview, in_the_way, require_as_seen
from remediator.operator_commands.views import NO_DAEMON
from remediator.store import audit, controllers, incidents, runs
from remediator.store.database import Database, Tx


def preview_retry(tx: Tx, site: Site, actor: Actor, id: str) -> Preview:
    """Raises UserError if the incident cannot be retried."""
    incident = _retriable(tx, site, id)
    spec = opening.spec_again(tx, site, incident, id="")
    # The playbook may have gained a step on another node since the last run.
    rights.require_spec(site, actor, spec, "retry an incident")
    lines = [
        f"The last run of {incident.id}, {incident.run}, ended as {incident.outcome}.",
        f"A new run of {subject(spec)} starts, from the playbook as it is now."
        " It repeats no change that was made. The guards apply, and a change that needs approval"
        " waits for it.",
    ]
    only_plans = [f"Nothing will change. {_only_plans(incident.playbook)}"] if spec.dry_run else []
    return Preview(lines, [incident.run, spec.dry_run], [*only_plans, *in_the_way(tx, site, spec)])


def _only_plans(playbook: str) -> str:
    return f"It only plans, because the mode of {playbook} there is not `act`."


def _retriable(tx: Tx, site: Site, id: str) -> incidents.Incident:
    incident = incidents.find(tx, incident_named(tx, id) or "")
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
    return incident


def retry(
    db: Database, site: Site, actor: Actor, id: str, reason: str, *, seen: str | None = None
) -> tuple[runs.Summary, str]:
    """Returns the new run, and what to tell the person."""
    with db.write() as tx:
        rights.require_control(tx, site, actor, id, "retry an incident")
        preview = preview_retry(tx, site, actor, id)
        require_as_seen(seen, lambda: preview)
        incident = _retriable(tx, site, id)
        assert incident.run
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
        lines = [f"Started {run.id}. Follow it with `remediate show {run.incident}`."]
        if run.dry_run:
            lines.append(_only_plans(run.playbook))
        if not controllers.daemons(tx):
            lines.append(NO_DAEMON)
        return run, " ".join(lines)
