"""Run the cleanup that a run owes."""

from remediator.approvals.actors import Actor
from remediator.config.site import Site
from remediator.engine import cleaning
from remediator.model.errors import UserError
from remediator.model.outcomes import Outcome
from remediator.operator_commands import rights, views
from remediator.operator_commands.ids import runs_named
from remediator.operator_commands.run import Runner, RunOptions, operator_for
from remediator.store import runs
from remediator.store.database import Database


def finish(
    db: Database, site: Site, actor: Actor, id: str, options: RunOptions, runner: Runner
) -> tuple[Outcome, views.JsonObject]:
    """Returns the outcome of the cleanup, and its run."""
    with db.read() as tx:
        rights.require_control(tx, site, actor, id, "finish a run")
    with runner as run_to_end:
        with db.write() as tx:
            owing = [run.id for run in runs_named(tx, id) if run.owed]
            if not owing:
                raise UserError(f"{id} owes no cleanup. See `remediate show {id}`.")
            if owing[1:]:
                raise UserError(f"Several runs owe a cleanup. Name one of {', '.join(owing)}.")
            key = runs.spec_of(tx, owing[0]).key
            spec = cleaning.start_by_hand(tx, owing[0], operator_for(site, actor, options, key))
        outcome = run_to_end(spec)
    with db.read() as tx:
        return outcome, views.run_in_full(tx, spec.id)
