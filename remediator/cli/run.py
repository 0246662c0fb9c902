"""`run` and `undo`: changes that a person asks for."""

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
    node: Annotated[str | None, typer.Option(help="The node to run it on.")] = None,
    group: Annotated[
        str | None,
        typer.Option(help="Run it on a group's nodes one by one, and stop at a failure."),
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
    from remediator.config.load import playbook_or_file
    from remediator.config.site import parse_vars
    from remediator.operator_commands.run import RunOptions, run

    options = RunOptions(dry_run, yes, wait, has_terminal(), override or [], reason)
    with open_site(config) as (site, db):
        chosen = playbook_or_file(playbook, site)
        variables = parse_vars(var or [], chosen, site)
        runner = follower(site, db, err if as_json else out, dry_run=dry_run)
        ran = run(
            db,
            site,
            actor(site),
            chosen,
            options,
            runner,
            node=node,
            group=group,
            variables=variables,
            key=key,
        )
    if ran.not_run:
        err.print(f"Not run on {', '.join(ran.not_run)}.")
    if ran.undo_needs_daemon:
        err.print(
            "Warning: a change is to be put back later, and no daemon is running to do it."
            " Start `remediate daemon`, or use `remediate undo`.",
            soft_wrap=True,
        )
    if as_json:
        print_json(ran.runs[-1] | ({"runs": ran.runs, "not_run": ran.not_run} if group else {}))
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
        outcome, document = undo(db, actor(site), id, options, runner)
    if as_json:
        print_json(document)
    raise typer.Exit(outcome.exit_code)
