"""`run` and `undo`: changes that a person asks for."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from remediator.cli.common import DEFAULT_CONFIG, AsJson, Config, err, open_site, out, print_json
from remediator.model.errors import UserError

if TYPE_CHECKING:
    from remediator.config.inventory import Node
    from remediator.config.playbook import Playbook
    from remediator.config.site import Site
    from remediator.ladder.spec import Operator

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plans, and change nothing.")]
Yes = Annotated[bool, typer.Option("--yes", help="Give your one vote for each plan.")]
Wait = Annotated[bool, typer.Option("--wait", help="Wait for approvers to answer.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--override", metavar="GUARD", help="Pass a guard: pause, budget or at-once."),
]
Reason = Annotated[str, typer.Option(help="Why, for the audit log. An override needs it.")]


def run(
    playbook: Annotated[str, typer.Option(metavar="NAME_OR_FILE", help="What to run.")],
    node: Annotated[str | None, typer.Option(help="Where to run it.")] = None,
    group: Annotated[
        str | None, typer.Option(help="Run it on each node in turn, up to the first failure.")
    ] = None,
    var: Annotated[list[str] | None, typer.Option(metavar="K=V", help="Set a var.")] = None,
    key: Annotated[str, typer.Option(help="For a playbook with `per`: `incident.key`.")] = "",
    dry_run: DryRun = False,
    yes: Yes = False,
    wait: Wait = False,
    override: Overrides = None,
    reason: Reason = "",
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Run a playbook by hand."""
    from remediator.cli.follow import carrier
    from remediator.config.site import parse_vars
    from remediator.daemon import views
    from remediator.ladder.spec import spec_for
    from remediator.store import controllers, runs
    from remediator.store.database import new_id

    with open_site(config) as (site, db):
        chosen = _playbook(site, playbook)
        given = parse_vars(var or [], chosen, site)
        if chosen.per and not key:
            raise UserError(
                f"{chosen.name} runs for one value of {chosen.per}. Give it with --key."
            )
        operator = _operator(site, yes, wait, override or [], reason).model_copy(
            update={"key": key}
        )
        fields = {"kind": "manual", "operator": operator, "dry_run": dry_run}
        specs = [
            spec_for(site, chosen, each, given=given, id=new_id("r"), **fields)
            for each in _nodes(site, chosen, node, group)
        ]
        documents = []
        with carrier(site, db, err if as_json else out, dry_run=dry_run) as carry_out:
            for spec in specs:
                with db.write() as tx:
                    runs.create(tx, spec)
                outcome = carry_out(spec)
                with db.read() as tx:
                    documents.append(views.run_in_full(tx, spec.id))
                    unattended = not controllers.daemons(tx)
                if outcome.exit_code:
                    break
    if left := [spec.target for spec in specs[len(documents) :]]:
        err.print(f"Not run on {', '.join(left)}.")
    if unattended and any(document["undo_due_at"] for document in documents):
        err.print(
            "Warning: a change is to be put back later, and no daemon is running to do it."
            " Start `remediate daemon`, or use `remediate undo`.",
            soft_wrap=True,
        )
    if as_json:
        print_json(documents[-1] | ({"runs": documents, "not_run": left} if group else {}))
    raise typer.Exit(outcome.exit_code)


def undo(
    id: Annotated[str, typer.Argument(metavar="ID", help="A run, or an incident.")],
    dry_run: DryRun = False,
    yes: Yes = False,
    wait: Wait = False,
    override: Overrides = None,
    reason: Reason = "",
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Put back what a run changed. A run that is still going is cancelled first."""
    from remediator.cli.follow import carrier
    from remediator.daemon import views
    from remediator.engine import operator_commands, undoing
    from remediator.store import undos

    with open_site(config) as (site, db):
        operator = _operator(site, yes, wait, override or [], reason)
        if not dry_run:
            operator_commands.cancel_and_wait(db, id, operator.name)
        with carrier(site, db, err if as_json else out, dry_run=dry_run) as carry_out:
            with db.write() as tx:
                named = [run.id for run in operator_commands.runs_named(tx, id)]
                # An incident's last run may have changed nothing, where an earlier one did.
                original = next((x for x in reversed(named) if undos.of_run(tx, x)), named[-1])
                spec = undoing.manual_undo(tx, original, operator, dry_run=dry_run)
            outcome = carry_out(spec)
        if as_json:
            with db.read() as tx:
                print_json(views.run_in_full(tx, spec.id))
    raise typer.Exit(outcome.exit_code)


def _playbook(site: "Site", name: str) -> "Playbook":
    from remediator.config.load import load_playbook

    path = Path(name)
    if name not in site.playbooks and (path.suffix in (".yaml", ".yml") or path.is_file()):
        return load_playbook(path, site)
    return site.playbook(name)


def _nodes(site: "Site", playbook: "Playbook", node: str | None, group: str | None) -> list["Node"]:
    if node and not group:
        return [site.inventory.node(node)]
    if node or not group:
        raise UserError("Say where to run it, with either --node or --group.")
    by_target: dict[str, Node] = {}
    for each in site.inventory.nodes.values():
        if each.in_any([group]):
            by_target.setdefault(site.inventory.target(each, playbook.scope), each)
    if not by_target:
        raise UserError(f"No node is in the group {group}.")
    return list(by_target.values())


def _operator(site: "Site", yes: bool, wait: bool, overrides: list[str], reason: str) -> "Operator":
    from remediator.approvals.votes import at_terminal
    from remediator.ladder.guards import OVERRIDABLE
    from remediator.ladder.spec import Operator

    voter = at_terminal(site.settings)
    if strange := [guard for guard in overrides if guard not in OVERRIDABLE]:
        raise UserError(f"--override {strange[0]}: it takes one of {', '.join(OVERRIDABLE)}.")
    if overrides and not reason.strip():
        raise UserError("--override needs --reason, which goes into the audit log.")
    if overrides and not voter.known:
        raise UserError(f"Only an approver may override a guard, and {voter.name} is not one.")
    return Operator(
        name=voter.name,
        known=voter.known,
        yes=yes,
        asks=not yes and sys.stdin is not None and sys.stdin.isatty(),
        waits=wait,
        overrides=overrides,
        reason=reason,
    )
