"""Run a playbook by hand, on a node or on each node of a group."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

from remediator.approvals.actors import Actor
from remediator.config.inventory import Node
from remediator.config.playbook import Playbook
from remediator.config.site import Site
from remediator.ladder.guards import OVERRIDABLE
from remediator.ladder.spec import Operator, Spec, spec_for
from remediator.model.errors import UserError
from remediator.model.outcomes import Outcome
from remediator.operator_commands import views
from remediator.operator_commands.rights import require_approver, require_operator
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
    """The outcome of the last run."""
    runs: list[views.JsonObject]
    not_run: list[str]
    """The nodes and clusters that were left out, because a run before theirs did not succeed."""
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
    node: str | None,
    group: str | None,
    variables: Mapping[str, Any],
    key: str,
) -> Ran:
    require_operator(actor, "run a playbook")
    if playbook.per and not key:
        raise UserError(
            f"{playbook.name} runs for one value of {playbook.per}. Give it with --key."
        )
    operator = operator_for(actor, options, key)
    fields = {"kind": "manual", "operator": operator, "dry_run": options.dry_run}
    specs = [
        spec_for(site, playbook, each, given=variables, id=new_id("r"), **fields)
        for each in _nodes(site, playbook, node, group)
    ]
    ended = []
    with runner as run_to_end:
        for spec in specs:
            with db.write() as tx:
                runs.create(tx, spec)
            outcome = run_to_end(spec)
            with db.read() as tx:
                ended.append(views.run_in_full(tx, spec.id))
                no_daemon = not controllers.daemons(tx)
            if outcome.exit_code:
                break
    not_run = [spec.target for spec in specs[len(ended) :]]
    return Ran(outcome, ended, not_run, no_daemon and any(x["undo_due_at"] for x in ended))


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


def _nodes(site: Site, playbook: Playbook, node: str | None, group: str | None) -> list[Node]:
    if node and not group:
        return [site.inventory.node(node)]
    if node or not group:
        raise UserError("Say where to run the playbook, with either --node or --group.")
    return site.inventory.one_for_each_target(site.inventory.in_group(group), playbook.scope)
