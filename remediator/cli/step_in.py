"""`pause`, `resume`, `cancel`, `close`, `retry` and `settle`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from remediator.cli.common import (
    DEFAULT_CONFIG,
    AsJson,
    Config,
    actor,
    err,
    moment,
    open_site,
    open_state,
    out,
    print_json,
)
from remediator.model.errors import UserError

if TYPE_CHECKING:
    from remediator.config.site_checks import Reading
    from remediator.ladder.guards import Pause
    from remediator.store.database import Database

LONGEST_PAUSE = 3650 * 86400

Id = Annotated[str, typer.Argument(metavar="ID", help="A run, or an incident.")]
OnNode = Annotated[str | None, typer.Option(help="Only this node, and its cluster's incidents.")]
ByPlaybook = Annotated[str | None, typer.Option(help="Only this playbook.")]
Reason = Annotated[str, typer.Option(help="Why, for the audit log.")]


def pause(
    reason: Reason = "no reason given",
    node: OnNode = None,
    playbook: ByPlaybook = None,
    until: Annotated[
        str | None,
        typer.Option("--until", "--for", metavar="WHEN", help="A time, or a duration such as 4h."),
    ] = None,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Stop changes. Watching goes on."""
    from remediator.config.load import read_site
    from remediator.ladder.guards import Pause
    from remediator.store import pauses
    from remediator.store.database import Unusable

    end = moment(until, "--until", ahead=True)
    if end is not None and end <= time.time():
        raise UserError(f"--until {until} has passed already.")
    if end is not None and end > time.time() + LONGEST_PAUSE:
        raise UserError(
            f"--until {until} is over ten years off. With none, it lasts until `resume`."
        )
    reading = read_site(config)
    made = Pause(actor(reading.site), reason, *_reach(reading, node, playbook), until=end)
    try:
        with _open_as_read(reading) as db, db.write() as tx:
            pauses.add(tx, made)
    except Unusable as error:
        err.print(str(error), soft_wrap=True)
        _save_pause(reading, made, as_json)
    else:
        _say(f"{pauses.describe(made)}.", as_json)


def _save_pause(reading: "Reading", made: "Pause", as_json: bool) -> None:
    from remediator.store import liveness, pauses, saved_pauses
    from remediator.syntax.problems import SiteError

    settings = reading.site.settings
    if _has_bad_settings(reading) and not liveness.daemon_holds_lock(settings.state):
        raise SiteError(reading.problems)
    try:
        saved_pauses.save(settings.state, made)
    except OSError as error:
        raise UserError(
            f"Nothing is paused: the pause cannot be saved in {settings.state} either"
            f" ({error.strerror}). To be sure that nothing is changed, stop the daemon."
        ) from None
    said = f"{pauses.describe(made)}. The pause is saved in {settings.state}"
    if settings.database is None:
        return _say(f"{said}, and is in force now.", as_json)
    _say(
        f"{said}, and so far binds only a daemon that uses this folder. That daemon passes it on"
        " when PostgreSQL is back, and another controller could make a change first."
        " Run this command on every controller.",
        as_json,
    )
    raise typer.Exit(1)


def resume(
    node: OnNode = None,
    playbook: ByPlaybook = None,
    reason: Reason = "",
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """End a pause, named as it was set. With no options, reset the breaker too."""
    from remediator.store import pauses

    with _open_to_stop(config) as (reading, db), db.write() as tx:
        # The node or the playbook may have left the site since.
        known = (node, playbook) in ((each.node, each.playbook) for each in pauses.in_force(tx))
        reach = (node, playbook) if known else _reach(reading, node, playbook)
        lifted = pauses.lift(tx, actor(reading.site), reason, *reach)
        lines = [f"{pauses.reach(each)} are resumed." for each in lifted] or [
            "No such pause is set."
        ]
        lines += [f"Still: {pauses.describe(each)}." for each in pauses.in_force(tx)]
    _say("\n".join(dict.fromkeys(lines)), as_json)


def cancel(id: Id, config: Config = DEFAULT_CONFIG, as_json: AsJson = False) -> None:
    """Stop a run. Once it has ended, call off its timed undo."""
    from remediator.engine import operator_commands

    with _open_to_stop(config) as (reading, db):
        _say(operator_commands.cancel(db, id, actor(reading.site)), as_json)


def close(
    id: Id, reason: Reason = "", config: Config = DEFAULT_CONFIG, as_json: AsJson = False
) -> None:
    """Close an incident, so that its trigger can fire again. Its run is cancelled."""
    from remediator.engine import operator_commands

    with _open_to_stop(config) as (reading, db):
        _say(operator_commands.close(db, id, actor(reading.site), reason), as_json)


def retry(
    id: Id, reason: Reason = "", config: Config = DEFAULT_CONFIG, as_json: AsJson = False
) -> None:
    """Give a new run to an open incident that was observed, expired or blocked."""
    from remediator.engine import operator_commands

    with open_site(config) as (site, db):
        run, is_taken = operator_commands.retry(db, site, id, actor(site), reason)
    lines = [f"Started {run.id}. Follow it with `remediate show {run.incident}`."]
    if run.dry_run:
        lines.append(f"It only plans, because the mode of {run.playbook} there is not `act`.")
    if not is_taken:
        lines.append("No daemon is running. The run goes on when one starts.")
    _say(" ".join(lines), as_json, run=run.id, incident=run.incident)


def settle(
    id: Id,
    applied: Annotated[
        bool, typer.Option("--applied/--not-applied", help="What you found on the node.")
    ],
    reason: Annotated[str, typer.Option(help="How you know, for the audit log.")],
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Say what came of a change whose result is unknown, so that others may follow it."""
    from remediator.engine import manual, settling

    with open_site(config) as (site, db), manual.own_controller(site, db) as controller:
        _say(settling.settle(controller, id, actor(site), applied=applied, reason=reason), as_json)


@contextmanager
def _open_to_stop(config: Path) -> Iterator[tuple["Reading", "Database"]]:
    from remediator.config.load import read_site

    reading = read_site(config)
    with _open_as_read(reading) as db:
        yield reading, db


@contextmanager
def _open_as_read(reading: "Reading") -> Iterator["Database"]:
    """After a bad edit a daemon acts on the last good version, and people must be able to stop it.

    A mistake in the settings may lead to the wrong state. A daemon in it shows that it has not.
    """
    from remediator.store import controllers, liveness
    from remediator.syntax.problems import SiteError

    with open_state(reading.site) as db:
        if _has_bad_settings(reading):
            with db.read() as tx:
                if not (controllers.daemons(tx) or liveness.daemon_holds_lock(db.folder)):
                    raise SiteError(reading.problems)
            err.print(str(SiteError(reading.problems)), soft_wrap=True)
        yield db


def _has_bad_settings(reading: "Reading") -> bool:
    return any(problem.file == reading.settings.path for problem in reading.problems)


def _reach(
    reading: "Reading", node: str | None, playbook: str | None
) -> tuple[str | None, str | None]:
    from remediator.syntax.problems import SiteError

    site = reading.site
    if "" in (node, playbook):
        raise UserError("--node and --playbook need a name. Leave them out to mean all.")
    if node and reading.problems and not site.inventory.find(node):
        raise SiteError(reading.problems)
    # `reading.playbooks` has the broken ones too.
    if playbook and playbook not in reading.playbooks:
        playbook = site.playbook(playbook).name
    return node and site.inventory.node(node).name, playbook


def _say(message: str, as_json: bool, **more: str | None) -> None:
    if as_json:
        print_json({"message": message, **more})
    else:
        out.print(message, soft_wrap=True)
