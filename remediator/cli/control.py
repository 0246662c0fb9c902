"""`pause`, `resume`, `cancel`, `close`, `retry` and `settle`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from remediator.cli.common import (
    DEFAULT_CONFIG,
    AsJson,
    Config,
    Reason,
    actor,
    err,
    moment,
    open_site,
    open_state,
    out,
    print_json,
)

if TYPE_CHECKING:
    from remediator.config.site import Site
    from remediator.config.site_checks import SiteAsRead
    from remediator.store.database import Database


Id = Annotated[str, typer.Argument(metavar="ID", help="The ID of a run or an incident.")]
OnNode = Annotated[
    str | None,
    typer.Option(help="Apply only to this node, and to the fixes for its whole cluster."),
]
OnCluster = Annotated[str | None, typer.Option(help="Apply only to this cluster's members.")]
OnGroup = Annotated[str | None, typer.Option(help="Apply only to this group's nodes.")]
ByPlaybook = Annotated[str | None, typer.Option(help="Apply only to this playbook.")]


def pause(
    reason: Reason = "",
    node: OnNode = None,
    cluster: OnCluster = None,
    group: OnGroup = None,
    playbook: ByPlaybook = None,
    until: Annotated[
        str | None,
        typer.Option(
            "--until",
            "--for",
            metavar="WHEN",
            help="When the pause ends: a time, or a duration such as 4h.",
        ),
    ] = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Stop all changes, or those of one node, cluster, group or playbook.

    The daemon keeps watching. A pause on one member of a cluster also stops the fixes for that
    whole cluster, on its other members too.

    Example: remediate pause --node EXCH01 --for 4h --reason "Patching"
    """
    from remediator.ladder.pauses import Scope
    from remediator.operator_commands.pause import pause
    from remediator.store.database import Unusable

    end, scope = moment(until, "--until", ahead=True), Scope(node, playbook, cluster, group)
    site, as_read = _site_to_pause(config)
    ask = partial(pause, reason=reason, scope=scope, until=end, as_read=as_read)
    try:
        with _open_as_read(as_read) if as_read else open_state(site) as db:
            paused = ask(db, site, actor(site))
    except Unusable as error:
        err.print(str(error), soft_wrap=True)
        paused = ask(None, site, actor(site))
    _say(paused.message, as_json, id=paused.id)
    raise typer.Exit(0 if paused.binds_all else 1)


def resume(
    id: Annotated[
        str | None,
        typer.Argument(metavar="ID", help="The ID of one pause, as `status` shows it."),
    ] = None,
    node: OnNode = None,
    cluster: OnCluster = None,
    group: OnGroup = None,
    playbook: ByPlaybook = None,
    reason: Reason = "",
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """End one pause by its ID, or every pause that was set with the same flags.

    With no ID and no flags, the command ends each pause of everything, and resets the breaker.

    Example: remediate resume p-1a2b3c4d5e
    """
    from remediator.ladder.pauses import Scope
    from remediator.operator_commands.pause import resume, resume_one

    scope = Scope(node, playbook, cluster, group)
    with _open_to_stop(config) as (as_read, db):
        site = as_read.site
        if id is None:
            done = resume(db, site, actor(site), reason=reason, scope=scope, as_read=as_read)
        else:
            done = resume_one(db, site, actor(site), id, reason=reason, scope=scope)
    _say(done.message, as_json)


def cancel(id: Id, config: Config = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Stop a run or a rollout, or call off the cleanup or timed undo of a run that has ended.

    A change that has already begun finishes on the node. The run's `finally` still runs, unless you
    cancel the run a second time.
    """
    from remediator.operator_commands.cancel import cancel

    with _open_to_stop(config) as (as_read, db):
        _say(cancel(db, as_read.site, actor(as_read.site), id), as_json)


def close(
    id: Id, reason: Reason = "", config: Config = DEFAULT_CONFIG, as_json: AsJson = False
) -> None:
    """Close an incident and cancel its run, so that its trigger can fire again.

    `status` then no longer lists the changes that the run left. That works for a manual run too.
    """
    from remediator.operator_commands.close import close

    with _open_to_stop(config) as (as_read, db):
        _say(close(db, as_read.site, actor(as_read.site), id, reason), as_json)


def retry(
    id: Id, reason: Reason = "", config: Config = DEFAULT_CONFIG, as_json: AsJson = False
) -> None:
    """Start a new run for an open incident that was only observed, expired or was blocked."""
    from remediator.operator_commands.retry import retry

    with open_site(config) as (site, db):
        run, said = retry(db, site, actor(site), id, reason)
    _say(said, as_json, run=run.id, incident=run.incident)


def settle(
    id: Id,
    applied: Annotated[
        bool,
        typer.Option(
            "--applied/--not-applied", help="Say whether you found the change on the node."
        ),
    ],
    reason: Annotated[str, typer.Option(help="Say how you know, for the audit log.")],
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Record whether a change with an unknown result was applied.

    Nothing else is changed on its node or cluster until the result is known.

    Example: remediate settle r-1a2b3c4d5e --applied --reason "The service has restarted"
    """
    from remediator.operator_commands.local_runner import own_controller
    from remediator.operator_commands.settle import settle

    with open_site(config) as (site, db), own_controller(site, db) as controller:
        _say(settle(controller, actor(site), id, applied=applied, reason=reason), as_json)


def _site_to_pause(config: Path) -> tuple["Site", "SiteAsRead | None"]:
    """A site that has a summary is valid, so there is nothing more to know of how it was read."""
    from remediator.config.summary import Summary

    if site := Summary(config).site:
        return site, None

    from remediator.config.load import read_site

    as_read = read_site(config)
    return as_read.site, as_read


@contextmanager
def _open_to_stop(config: Path) -> Iterator[tuple["SiteAsRead", "Database"]]:
    from remediator.config.load import read_site

    as_read = read_site(config)
    with _open_as_read(as_read) as db:
        yield as_read, db


@contextmanager
def _open_as_read(as_read: "SiteAsRead") -> Iterator["Database"]:
    """Opens the state of a site that may have errors, so that people can still stop its daemon.

    Bad settings may name the wrong state, so they are accepted only if a daemon is using that one.
    """
    from remediator.config.problems import SiteError
    from remediator.store import controllers, liveness

    with open_state(as_read.site) as db:
        if as_read.has_bad_settings:
            with db.read() as tx:
                if not (controllers.daemons(tx) or liveness.daemon_holds_lock(db.folder)):
                    raise SiteError(as_read.problems)
            err.print(str(SiteError(as_read.problems)), soft_wrap=True)
        yield db


def _say(message: str, as_json: bool, **more: str | None) -> None:
    if as_json:
        print_json({"message": message, **more})
    else:
        out.print(message, soft_wrap=True)
