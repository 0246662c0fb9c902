"""Pause and resume changes.

After a bad edit the daemon acts on the last good version of the site, and people must still be able
to stop it. So each function takes `as_read`, for a site whose files have errors.
"""

import time
from typing import NamedTuple

from remediator.approvals.actors import Actor
from remediator.config.problems import SiteError
from remediator.config.site import Site
from remediator.config.site_checks import SiteAsRead
from remediator.ladder.guards import Pause
from remediator.model.errors import UserError
from remediator.operator_commands import rights, views
from remediator.store import liveness, pauses, saved_pauses
from remediator.store.database import Database

LONGEST_PAUSE = 3650 * 86400


class Paused(NamedTuple):
    message: str
    binds_all: bool = True
    """False if another controller could still make a change."""


def pause(
    db: Database | None,
    site: Site,
    actor: Actor,
    *,
    reason: str,
    node: str | None,
    playbook: str | None,
    until: float | None,
    as_read: SiteAsRead | None = None,
) -> Paused:
    """`db` is None where the database cannot be used. The pause is then saved in a file."""
    rights.require_pause(site, actor, node, playbook)
    if until is not None and until <= time.time():
        raise UserError("The end of the pause has passed already. Give a time in the future.")
    if until is not None and until > time.time() + LONGEST_PAUSE:
        raise UserError(
            "A pause cannot be over ten years long. Give no end, and it lasts until `resume`."
        )
    reason = reason or "no reason given"
    made = Pause(actor.name, reason, *_names(site, as_read, node, playbook), until=until)
    if db is None:
        return _save(site, as_read, made)
    with db.write() as tx:
        pauses.add(tx, made)
    return Paused(f"{pauses.describe(made)}.")


def resume(
    db: Database,
    site: Site,
    actor: Actor,
    *,
    reason: str,
    node: str | None,
    playbook: str | None,
    as_read: SiteAsRead | None = None,
) -> str:
    """End the pauses that were set for just this node and playbook."""
    grant = rights.require_pause(site, actor, node, playbook)
    with db.write() as tx:
        # The node or the playbook may have left the site since.
        known = (node, playbook) in ((each.node, each.playbook) for each in pauses.in_force(tx))
        names = (node, playbook) if known else _names(site, as_read, node, playbook)
        lifted = pauses.lift(tx, actor.name, reason, *names)
        remaining = views.pauses_over(tx, grant)
    lines = [f"{pauses.subject(x)} are resumed." for x in lifted]
    if not lifted:
        why = "--node and --playbook must match the pause" if remaining else "nothing is paused"
        lines.append(f"Nothing was resumed: {why}.")
    for each in remaining:
        # A pause with no end names the command already.
        hint = f" To end that sooner, run `{each.resume_command}`." if each.until else ""
        lines.append(f"{pauses.describe(each)}.{hint}")
    return "\n".join(dict.fromkeys(lines))


def _names(
    site: Site, as_read: SiteAsRead | None, node: str | None, playbook: str | None
) -> tuple[str | None, str | None]:
    """The node and the playbook as the site spells them."""
    if "" in (node, playbook):
        raise UserError("--node and --playbook need a name. Leave them out to mean all.")
    if node and as_read and as_read.problems and not site.inventory.find(node):
        raise SiteError(as_read.problems)
    # `as_read.playbooks` has the broken ones too.
    if playbook and not (as_read and playbook in as_read.playbooks):
        playbook = site.playbook(playbook).name
    return node and site.inventory.node(node).name, playbook


def _save(site: Site, as_read: SiteAsRead | None, made: Pause) -> Paused:
    state = site.settings.state
    if as_read and as_read.has_bad_settings and not liveness.daemon_holds_lock(state):
        raise SiteError(as_read.problems)
    try:
        saved_pauses.save(state, made)
    except OSError as error:
        raise UserError(
            f"Nothing is paused: the pause cannot be saved in {state} either"
            f" ({error.strerror}). To be sure that nothing is changed, stop the daemon."
        ) from None
    said = f"{pauses.describe(made)}. The pause is saved in {state}"
    if site.settings.database is None:
        return Paused(f"{said}, and is in force now.")
    return Paused(
        f"{said}, and so far stops only a daemon that uses this folder. That daemon shares the"
        " pause when PostgreSQL is back, but another controller could make a change first."
        " Run this command on every controller.",
        binds_all=False,
    )
