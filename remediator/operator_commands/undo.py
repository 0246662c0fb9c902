"""Put back what a run changed."""

from remediator.approvals.actors import Actor
from remediator.config.site import Site
from remediator.engine import undoing
from remediator.engine.controller import POLL
from remediator.ladder.spec import Operator, Spec
from remediator.model.errors import UserError
from remediator.model.outcomes import Outcome
from remediator.operator_commands import rights, views
from remediator.operator_commands.cancel import cancel_live
from remediator.operator_commands.ids import runs_named
from remediator.operator_commands.run import Runner, RunOptions, operator_for
from remediator.store import undos
from remediator.store.database import Database, Tx


def undo(
    db: Database, site: Site, actor: Actor, id: str, options: RunOptions, runner: Runner
) -> tuple[Outcome, views.JsonObject]:
    """A run that is still going is cancelled first. Returns the undo's own outcome and run."""
    with db.read() as tx:
        require_undoable(tx, site, actor, id)
    operator = operator_for(site, actor, options)
    while not options.dry_run and cancel_live(db, id, actor.name):
        db.wait(POLL)
    with runner as run_to_end:
        with db.write() as tx:
            spec = create(tx, id, operator, dry_run=options.dry_run)
        outcome = run_to_end(spec)
    with db.read() as tx:
        return outcome, views.run_in_full(tx, spec.id)


def require_undoable(tx: Tx, site: Site, actor: Actor, id: str) -> None:
    rights.require_control(tx, site, actor, id, "undo a run")
    if runs_named(tx, id)[0].kind == "rollout":
        raise UserError(f"{id} is a rollout. Undo the runs that `remediate show {id}` lists.")


def create(tx: Tx, id: str, operator: Operator, *, dry_run: bool) -> Spec:
    named = [run.id for run in runs_named(tx, id) if run.kind != "cleanup"] or [id]
    # An incident's last run may have changed nothing, where an earlier one did.
    original = next((x for x in reversed(named) if undos.of_run(tx, x)), named[-1])
    return undoing.manual_undo(tx, original, operator, dry_run=dry_run)
