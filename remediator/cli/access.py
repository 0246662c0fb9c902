"""`login` and `token`."""

import time
from typing import Annotated

import typer

from remediator.cli.common import (
    DEFAULT_CONFIG,
    AsJson,
    Config,
    actor,
    err,
    moment,
    open_site,
    out,
    print_json,
)
from remediator.model.errors import UserError
from remediator.model.times import format_duration, iso


def login(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="The person's name under `approvers`.")
    ],
    revoke: Annotated[
        bool, typer.Option("--revoke", help="Sign the person out everywhere instead.")
    ] = False,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Print a link that signs a person in to the console. The link works once."""
    from remediator.config.people import has_teams
    from remediator.operator_commands import access
    from remediator.store.access_tokens import LOGIN_LASTS

    with open_site(config) as (site, db):
        name = access.login_name(site, name)
        if revoke:
            ended = access.sign_out(db, site, actor(site), name)
            return _say_revoked(ended, f"{name} is signed out everywhere.", as_json)
        url = access.sign_in_link(db, site, actor(site), name)
    if as_json:
        print_json({"name": name, "url": url, "expires_at": iso(time.time() + LOGIN_LASTS)})
    else:
        print(url)
        err.print(f"The link signs {name} in once, within {format_duration(LOGIN_LASTS)}.")
    if site.settings.approvers and name not in site.settings.approvers:
        can = "see nothing" if has_teams(site.settings.approvers) else "only look"
        err.print(f"{name} is not among the site's approvers, so {name} can {can}.")
    return None


def token(
    name: Annotated[
        str | None,
        typer.Argument(
            metavar="NAME", help="A name for the token. Leave it out to list the tokens."
        ),
    ] = None,
    approver: Annotated[
        str | None, typer.Option(metavar="NAME", help="Let the token answer as this approver.")
    ] = None,
    operator: Annotated[
        str | None,
        typer.Option(metavar="WHO", help="Let the token do all that this person may do."),
    ] = None,
    alerts: Annotated[
        bool, typer.Option("--alerts", help="Let the token send alerts, and do nothing else.")
    ] = False,
    groups: Annotated[
        list[str] | None,
        typer.Option(
            "--group",
            metavar="GROUP",
            help="With --alerts, accept alerts only for this group's nodes. You can repeat it.",
        ),
    ] = None,
    until: Annotated[
        str | None,
        typer.Option(
            "--until",
            "--for",
            metavar="WHEN",
            help="When it expires: a time, or a duration such as 90d.",
        ),
    ] = None,
    revoke: Annotated[
        bool, typer.Option("--revoke", help="Revoke the token with this name.")
    ] = False,
    config: Config = DEFAULT_CONFIG,
    as_json: AsJson = False,
) -> None:
    """Make, list or revoke tokens for the API, /metrics and alerts.

    Example: remediate token prometheus --for 90d
    """
    from remediator.operator_commands import access

    if name is None and (approver or operator or alerts or groups or until or revoke):
        raise UserError("Give the token's name, as in `remediate token prometheus`.")
    with open_site(config) as (site, db):
        if name is None:
            found = access.tokens(db, site, actor(site))
            if as_json:
                return print_json([each.as_json() for each in found])
            return out.print("\n".join(f"{each}." for each in found) or "There are no tokens.")
        if revoke:
            ended = access.revoke_token(db, site, actor(site), name)
            return _say_revoked(ended, f"The token {name} is revoked.", as_json)
        end = moment(until, "--until", ahead=True)
        wanted = access.Token(name, approver, end, operator, alerts, groups or None)
        secret = access.issue_token(db, site, actor(site), wanted)
    if as_json:
        return print_json(wanted.as_json() | {"token": secret})
    print(secret)
    return err.print(f"{wanted}. Copy it now: it is not shown again.")


def _say_revoked(count: int, message: str, as_json: bool) -> None:
    if as_json:
        print_json({"revoked": count})
    else:
        out.print(message)
