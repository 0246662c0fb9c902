"""Put back what a run changed."""

from remediator.approvals.actors import Actor
from remediator.engine import undoing
from remediator.engine.controller import POLL
from remediator.model.errors import UserError
from remediator.model.outcomes import Outcome
from remediator.operator_commands import views
from remediator.operator_commands.cancel import cancel_live
from remediator.operator_commands.ids import runs_named
from remediator.operator_commands.rights import require_operator
from remediator.operator_commands.run import Runner, RunOptions, operator_for
from remediator.store import undos
from remediator.store.database import Database


def undo(
    db: Database, actor: Actor, id: str, options: RunOptions, runner: Runner
) -> tuple[Outcome, views.JsonObject]:
    """A run that is still going is cancelled first. Returns the undo's own outcome and run."""
    require_operator(actor, "undo a run")
    operator = operator_for(actor, options)
    with db.read() as tx:
        if runs_named(tx, id)[0].kind == "rollout":
            raise UserError(f"{id} is a rollout. Undo the runs that `remediate show {id}` lists.")
    while not options.dry_run and cancel_live(db, id, actor.name):
        db.wait(POLL)
    with runner as run_to_end:
        with db.write() as tx:
            named = [run.id for run in runs_named(tx, id) if run.kind != "cleanup"] or [id]
            # An incident's last run may have changed nothing, where an earlier one did.
            original = next((x for x in reversed(named) if undos.of_run(tx, x)), named[-1])
            spec = undoing.manual_undo(tx, original, operator, dry_run=options.dry_run)
        outcome = run_to_end(spec)
    with db.read() as tx:
        return outcome, views.run_in_full(tx, spec.id)
