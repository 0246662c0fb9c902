"""Run a playbook by hand, on a node or as a rollout."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

from remediator.approvals.actors import Actor
from remediator.config.playbook import Playbook
from remediator.config.site import Site
from remediator.ladder.guards import OVERRIDABLE
from remediator.ladder.spec import Operator, Spec
from remediator.ladder.specs import spec_for
from remediator.model.errors import UserError
from remediator.model.outcomes import Outcome
from remediator.operator_commands import views
from remediator.operator_commands.rights import require_approver, require_operator
from remediator.operator_commands.where import Where
from remediator.store import controllers, runs
from remediator.store.database import Database, new_id

Runner = AbstractContextManager[Callable[[Spec], Outcome]]
"""Entered after the request is validated. Yields a function that follows a run until it ends."""


@dataclass(frozen=True)
class RunOptions:
    """What a run and an undo have in common. All but `asks` are the command's flags."""

    dry_run: bool = False
    yes: bool = False
    wait: bool = False
    asks: bool = False
    """The person can be asked for approvals while the run goes on."""
    overrides: Sequence[str] = ()
    reason: str = ""


class Ran(NamedTuple):
    outcome: Outcome
    document: views.JsonObject
    undo_needs_daemon: bool
    """A timed undo is set, and no daemon is running to make it."""


def run(
    db: Database,
    site: Site,
    actor: Actor,
    playbook: Playbook,
    options: RunOptions,
    runner: Runner,
    *,
    where: Where,
    variables: Mapping[str, Any],
    key: str,
) -> Ran:
    require_operator(actor, "run a playbook")
    if playbook.per and not key:
        raise UserError(
            f"{playbook.name} runs for one value of {playbook.per}. Give it with --key."
        )
    operator = operator_for(actor, options, key)
    fields = {"id": new_id("r"), "kind": "manual", "operator": operator, "dry_run": options.dry_run}
    nodes = where.nodes_in(site.inventory, playbook.scope)
    specs = [spec_for(site, playbook, each, given=variables, **fields) for each in nodes]
    spec = where.rollout_of(specs, db.now()) if where.is_rollout else specs[0]
    with runner as run_to_end:
        with db.write() as tx:
            runs.create(tx, spec)
        outcome = run_to_end(spec)
        with db.read() as tx:
            document = views.ran(tx, spec)
            no_daemon = not controllers.daemons(tx)
    timed = any(each["undo_due_at"] for each in document.get("runs", [document]))
    return Ran(outcome, document, no_daemon and timed)


def operator_for(actor: Actor, options: RunOptions, key: str = "") -> Operator:
    if unknown := [guard for guard in options.overrides if guard not in OVERRIDABLE]:
        raise UserError(f"--override {unknown[0]}: it takes one of {', '.join(OVERRIDABLE)}.")
    if options.overrides and not options.reason.strip():
        raise UserError("--override needs --reason, which goes into the audit log.")
    if options.overrides:
        require_approver(actor, "override a guard")
    return Operator(
        name=actor.name,
        known=actor.known,
        yes=options.yes,
        asks=options.asks and not options.yes,
        waits=options.wait,
        key=key,
        overrides=list(options.overrides),
        reason=options.reason,
    )
