"""Pause and resume changes.

After a bad edit the daemon acts on the last good version of the site, and people must still be able
to stop it. So each function takes `as_read`, for a site whose files have errors.
"""

import re
import time
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from remediator.approvals.actors import Actor
from remediator.config.problems import SiteError
from remediator.config.site import Site
from remediator.ladder.pauses import Pause, Scope
from remediator.model.errors import Forbidden, NotFound, UserError
from remediator.model.grant import Grant
from remediator.model.text import nearest, one_line
from remediator.operator_commands import pause_views, rights
from remediator.operator_commands.pause_views import Shown
from remediator.store import liveness, pauses, saved_pauses
from remediator.store.database import Database, Tx

if TYPE_CHECKING:
    from remediator.config.site_checks import SiteAsRead

LONGEST_PAUSE = 3650 * 86400
EVERYTHING = Scope()


class Paused(NamedTuple):
    shown: Shown
    saved: str = ""
    """If the pause is only in a file, what that means."""
    binds_all: bool = True
    """False if another controller could still make a change."""

    @property
    def id(self) -> str:
        return self.shown.pause.id

    @property
    def message(self) -> str:
        return f"{self.shown.text} {self.saved}".rstrip()

    @property
    def summary(self) -> str:
        """For a page, which has a button in place of the command."""
        return " ".join([f"{self.shown.subject} are paused.", *self.shown.notes])


class Resumed(NamedTuple):
    summary: str
    left: list[Shown]

    @property
    def message(self) -> str:
        return "\n".join([self.summary, *(x.text for x in self.left)])


def pause(
    db: Database | None,
    site: Site,
    actor: Actor,
    *,
    reason: str,
    scope: Scope,
    until: float | None,
    as_read: "SiteAsRead | None" = None,
) -> Paused:
    """`db` is None where the database cannot be used. The pause is then saved in a file."""
    grant = rights.require_pause(site, actor, *scope)
    now = db.now() if db else time.time()
    if until is not None and until <= now:
        raise UserError("The end of the pause has passed already. Give a time in the future.")
    if until is not None and until > now + LONGEST_PAUSE:
        raise UserError(
            "A pause cannot be over ten years long. Give no end, and it lasts until `resume`."
        )
    names = _as_spelt(site, as_read, scope)._asdict()
    made = Pause(actor.name, reason or "no reason given", until=until, since=now, **names)
    made = made.with_members_of(site.inventory)
    if db is None:
        return _save(site, as_read, pause_views.show(site, made, grant))
    with db.write() as tx:
        # A request that is sent twice must not leave a second pause to end.
        same = (x for x in pauses.in_force(tx) if replace(x, since=now) == made)
        made = next(same, None) or pauses.add(tx, made, pause_views.show(site, made, grant).notes)
    return Paused(pause_views.show(site, made, grant))


def resume(
    db: Database,
    site: Site,
    actor: Actor,
    *,
    reason: str,
    scope: Scope,
    as_read: "SiteAsRead | None" = None,
) -> Resumed:
    """End every pause that was set for just this scope. With nothing named, reset the breaker."""
    grant = rights.require_pause(site, actor, *scope)
    with db.write() as tx:
        found = pause_views.in_force(tx, site, grant)
        # What the pause names may have left the site since.
        if scope not in (x.pause.scope for x in found):
            scope = _as_spelt(site, as_read, scope)
        meant = [x for x in found if x.pause.scope == scope]
        why = "no pause has just that node, cluster, group and playbook"
        return _end(tx, site, actor, grant, meant, reason, why if found else "nothing is paused")


def resume_one(
    db: Database, site: Site, actor: Actor, id: str, *, reason: str, scope: Scope = EVERYTHING
) -> Resumed:
    """End this pause and no other. If it has ended already, nothing happens."""
    grant = rights.require(site, actor, "pause", "pause and resume")
    if scope != EVERYTHING:
        raise UserError("Give either a pause's ID or the flags that it was set with, not both.")
    if not re.fullmatch(r"p-[0-9a-f]{10}", id):
        raise NotFound(
            f"`{one_line(id, 60)}` is not the ID of a pause, which looks like p-1a2b3c4d5e."
            " `remediate status` shows the ID of each."
        )
    with db.write() as tx:
        meant = [x for x in pause_views.in_force(tx, site, grant) if x.pause.id == id]
        why = f"the pause {id} is not in force. It may have ended already"
        return _end(tx, site, actor, grant, meant, reason, why)


def _end(
    tx: Tx, site: Site, actor: Actor, grant: Grant, meant: list[Shown], reason: str, why_none: str
) -> Resumed:
    if not all(x.is_within(grant) for x in meant):
        raise Forbidden(
            f"{actor.name} may not end that pause, because it also covers nodes or playbooks that"
            " are not theirs."
        )
    ids = {x.pause.id for x in meant}
    lifted = pauses.lift(tx, actor.name, reason, lambda pause: pause.id in ids)
    left = pause_views.in_force(tx, site, grant)
    lines = [f"{pauses.ending(x, [each.pause for each in left])}." for x in lifted]
    return Resumed("\n".join(dict.fromkeys(lines)) or f"Nothing was resumed: {why_none}.", left)


def _as_spelt(site: Site, as_read: "SiteAsRead | None", scope: Scope) -> Scope:
    """The names as the site spells them."""
    node, playbook, cluster, group = scope
    if "" in scope:
        flag = scope._fields[scope.index("")]
        raise UserError(f"--{flag} needs a name. Leave it out to mean all.")
    if len([name for name in (node, cluster, group) if name]) > 1:
        raise UserError("Name only one of a node, a cluster and a group.")
    # `as_read.playbooks` has the broken ones too.
    if playbook and not (as_read and playbook in as_read.playbooks):
        playbook = site.playbook(playbook).name
    nodes = site.inventory.nodes.values()
    known = {
        "node": [x.name for x in nodes],
        "cluster": [x.cluster for x in nodes if x.cluster],
        "group": [name for x in nodes for name in x.groups],
    }
    for kind in known:
        if name := getattr(scope, kind):
            if spelt := _among(known[kind], name):
                return Scope(playbook=playbook, **{kind: spelt})
            if as_read and as_read.problems:
                raise SiteError(as_read.problems)
            raise _unknown(kind, name, known)
    return Scope(playbook=playbook)


def _among(names: list[str], name: str) -> str | None:
    return next((x for x in names if x.casefold() == name.casefold()), None)


def _unknown(kind: str, name: str, known: dict[str, list[str]]) -> UserError:
    lack = f"The inventory has no {kind} {name}."
    if other := next((x for x in known if _among(known[x], name)), None):
        return UserError(f"{lack} That is the name of a {other}, so give it as the {other}.")
    near = nearest(name, set(known[kind]))
    return UserError(f"{lack} Did you mean {near}?" if near else lack)


def _save(site: Site, as_read: "SiteAsRead | None", made: Shown) -> Paused:
    state = site.settings.state
    if as_read and as_read.has_bad_settings and not liveness.daemon_holds_lock(state):
        raise SiteError(as_read.problems)
    try:
        saved_pauses.save(state, made.pause, made.notes)
    except OSError as error:
        raise UserError(
            f"Nothing is paused: the pause cannot be saved in {state} either"
            f" ({error.strerror}). To be sure that nothing is changed, stop the daemon."
        ) from None
    said = f"The pause is saved in {state}"
    if site.settings.database is None:
        return Paused(made, f"{said}, and is in force now.")
    return Paused(
        made,
        f"{said}, and so far stops only a daemon that uses this folder. That daemon shares the"
        " pause when PostgreSQL is back, but another controller could make a change first."
        " Run this command on every controller.",
        binds_all=False,
    )
