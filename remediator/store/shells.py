"""The shells that controllers have opened on nodes, so that those of dead ones can be deleted."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import bindparam, delete, insert, select, update

from remediator.store import controllers, operations
from remediator.store.database import Tx, time_of
from remediator.store.rows import Rows
from remediator.store.tables import shells


class Shell(NamedTuple):
    id: str
    node: str
    """The node that hosts the shell, which is the gateway for a `via` node."""
    controller: str | None
    """None once it has been taken from a dead controller. Any controller may then delete it."""
    for_changes: bool
    idle_timeout: float
    expires_at: float | None = None
    """When the node ends it. None until it is known to be out of use."""


_ROWS = Rows(shells, Shell)
_NAMED = shells.c.id.in_(bindparam("ids"))
_ON_NODES = _ROWS.select.where(shells.c.node.in_(bindparam("nodes")))
_KNOWN = select(shells.c.id).where(_NAMED)
_ADD, _REMOVE = insert(shells), delete(shells).where(_NAMED)
_DISOWN = update(shells).where(_NAMED).values(controller=None)
_KEEP = (
    update(shells).where(_NAMED, shells.c.controller == bindparam("me")).values(for_changes=True)
)
_START_IDLING = (
    update(shells)
    .where(shells.c.expires_at.is_(None))
    .values(expires_at=shells.c.idle_timeout + bindparam("now"))
)


def add(tx: Tx, new: Collection[Shell]) -> None:
    """Safe to repeat, as after a commit whose answer was lost."""
    known = set(tx.scalars(_KNOWN, {"ids": [shell.id for shell in new]}))
    if rows := [shell._asdict() for shell in new if shell.id not in known]:
        tx.execute(_ADD, rows)


def remove(tx: Tx, ids: Collection[str]) -> None:
    if ids:
        tx.execute(_REMOVE, {"ids": list(ids)})


def start_idling(tx: Tx, ids: Collection[str]) -> None:
    if ids:
        tx.execute(_START_IDLING.where(_NAMED), {"ids": list(ids), "now": time_of(tx)})


def start_idling_of_the_dead(tx: Tx) -> None:
    owner, alive = shells.c.controller, [process.id for process in controllers.alive(tx)]
    tx.execute(_START_IDLING.where(owner.is_(None) | owner.not_in(alive)), {"now": time_of(tx)})


def is_kept_for_changes(tx: Tx, id: str, controller: str) -> bool:
    return bool((shell := _ROWS.find(tx, id=id, controller=controller)) and shell.for_changes)


def keep_for_changes(tx: Tx, id: str, controller: str) -> bool:
    """For a shell that a fix takes from a watch. False if it is no longer the controller's."""
    return bool(tx.execute(_KEEP, {"ids": [id], "me": controller}).rowcount)


def take_from_the_dead(tx: Tx, nodes: Collection[str], me: str) -> list[Shell]:
    """The shells on `nodes` that may be deleted. `tx` must commit before any of them is.

    A controller that seems dead may only be frozen. It stores an operation, then makes sure that
    the shell is kept for changes, and only then sends the operation. So either the operation is
    seen here and keeps its shell, or that controller finds the shell taken and opens another.
    """
    others = [x for x in _ROWS.read(tx, _ON_NODES, nodes=list(nodes)) if x.controller != me]
    if not others:
        return []
    alive = {process.id for process in controllers.alive(tx)}
    changing = operations.senders_of_unsettled(tx)
    taken = [
        shell
        for shell in others
        if shell.controller not in alive
        if not (shell.for_changes and (shell.controller, shell.node) in changing)
    ]
    tx.execute(_DISOWN, {"ids": [shell.id for shell in taken]})
    return taken
