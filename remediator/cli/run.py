"""`run`, `undo` and `finish`: changes that a person asks for."""

from typing import Annotated

import typer

from remediator.cli.common import (
    DEFAULT_CONFIG,
    AsJson,
    Config,
    Reason,
    actor,
    err,
    has_terminal,
    moment,
    open_site,
    out,
    print_json,
)

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plans, and change nothing.")]
Yes = Annotated[
    bool,
    typer.Option(
        "--yes", help="Approve each plan in your own name. A quorum still needs the others."
    ),
]
Wait = Annotated[bool, typer.Option("--wait", help="Send each request to the approvers, and wait.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--override",
        metavar="GUARD",
        help="Ignore a guard: pause, budget or at-once. Needs --reason.",
    ),
]


def run(
    playbook: Annotated[
        str, typer.Option(metavar="NAME_OR_FILE", help="A playbook's name, or its YAML file.")
    ],
    node: Annotated[
        list[str] | None,
        typer.Option(help="The node to run it on. Repeat it for a rollout over several."),
    ] = None,
    group: Annotated[
        str | None, typer.Option(help="Roll it out over the nodes of this group.")
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Leave out a node, cluster or group. You can repeat it."),
    ] = None,
    batch: Annotated[
        str,
        typer.Option(
            metavar="N|PERCENT", help="How many nodes of a rollout go at a time, as in 2 or 25%."
        ),
    ] = "1",
    max_failures: Annotated[
        int,
        typer.Option(
            min=0,
            metavar="N",
            help="How many nodes may fail before a rollout stops. By default, none.",
        ),
    ] = 0,
    pause_between: Annotated[
        str | None, typer.Option(metavar="DURATION", help="How long to wait between batches.")
    ] = None,
    deadline: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN",
            help="Begin no node after this time or duration. The default is 24h, plus the pauses.",
        ),
    ] = None,
    var: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Set a var. You can repeat it.")
    ] = None,
    key: Annotated[
        str, typer.Option(help="The value of `incident.key`, for a playbook with `per`.")
    ] = "",
    dry_run: DryRun = False,
    yes: Yes = False,
    wait: Wait = False,
    override: Overrides = None,
    reason: Reason = "",
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Run a playbook by hand.

    Example: remediate run --playbook restart-system-attendant --node EXCH01 --dry-run
    """
    from remediator.cli.follow import follower
    from remediator.operator_commands.run import RunOptions, chosen, run
    from remediator.operator_commands.where import Where

    until = moment(deadline, "--deadline", ahead=True)
    where = Where(
        tuple(node or ()),
        group,
        tuple(exclude or ()),
        batch,
        max_failures,
        pause_between or "0",
        until,
    )
    options = RunOptions(dry_run, yes, wait, has_terminal(), override or [], reason)
    with open_site(config) as (site, db):
        found, variables = chosen(site, actor(site), playbook, var or [])
        runner = follower(site, db, err if as_json else out, dry_run=dry_run)
        ran = run(
            db,
            site,
            actor(site),
            found,
            options,
            runner,
            where=where,
            variables=variables,
            key=key,
        )
    if not_run := ran.document.get("not_run"):
        err.print(f"Not run on {', '.join(not_run)}.")
    if ran.undo_needs_daemon:
        err.print(
            "Warning: a change is to be put back later, and no daemon is running to do it."
            " Start `remediate daemon`, or use `remediate undo`.",
            soft_wrap=True,
        )
    if as_json:
        print_json(ran.document)
    raise typer.Exit(ran.outcome.exit_code)


def undo(
    id: Annotated[str, typer.Argument(metavar="ID", help="The ID of a run or an incident.")],
    dry_run: DryRun = False,
    yes: Yes = False,
    wait: Wait = False,
    override: Overrides = None,
    reason: Reason = "",
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Put back what a run changed. A run that is still going is cancelled first."""
    from remediator.cli.follow import follower
    from remediator.operator_commands.run import RunOptions
    from remediator.operator_commands.undo import undo

    options = RunOptions(dry_run, yes, wait, has_terminal(), override or [], reason)
    with open_site(config) as (site, db):
        runner = follower(site, db, err if as_json else out, dry_run=dry_run)
        outcome, document = undo(db, site, actor(site), id, options, runner)
    if as_json:
        print_json(document)
    raise typer.Exit(outcome.exit_code)


def finish(
    id: Annotated[str, typer.Argument(metavar="ID", help="The ID of a run or an incident.")],
    yes: Yes = False,
    wait: Wait = False,
    override: Overrides = None,
    reason: Reason = "",
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Run the rollback, `on_failure` or `finally` that a run still owes.

    A daemon does this by itself, once the pause has ended or the unknown result is settled.
    """
    from remediator.cli.follow import follower
    from remediator.operator_commands.finish import finish
    from remediator.operator_commands.run import RunOptions

    options = RunOptions(False, yes, wait, has_terminal(), override or [], reason)
    with open_site(config) as (site, db):
        runner = follower(site, db, err if as_json else out, dry_run=False)
        outcome, document = finish(db, site, actor(site), id, options, runner)
    if as_json:
        print_json(document)
    raise typer.Exit(outcome.exit_code)
