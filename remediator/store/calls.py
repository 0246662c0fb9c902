"""The calls to nodes that runs are waiting for. A row is deleted once its answer is handled."""

from collections.abc import Container
from typing import NamedTuple

from sqlalchemy import bindparam, delete, select, update

from remediator.model.calls import Request
from remediator.store.database import Tx
from remediator.store.rows import Rows
from remediator.store.tables import calls, runs


class NodeCall(NamedTuple):
    id: str
    run: str
    epoch: int
    """The run's epoch when the call was made. An answer from an earlier epoch is refused."""
    kind: str
    due_at: float
    request: Request


_ROWS = Rows(calls, NodeCall)
_MINE = (
    _ROWS.select.join(runs, runs.c.id == calls.c.run)
    .where(runs.c.executor == bindparam("me"))
    .order_by(calls.c.due_at)
    .limit(bindparam("most"))
)
_KINDS = select(calls.c.kind, calls.c.id).where(calls.c.run == bindparam("run"))
_REMOVE = delete(calls).where(calls.c.id == bindparam("id"))
_REMOVE_ALL = delete(calls).where(calls.c.run == bindparam("run"))


def add(tx: Tx, call: NodeCall) -> None:
    _ROWS.add(tx, **call._asdict())


def find(tx: Tx, id: str) -> NodeCall | None:
    return _ROWS.find(tx, id=id)


def of_run(tx: Tx, run: str) -> dict[str, str]:
    """The id of the run's call of each kind."""
    return {row.kind: row.id for row in tx.execute(_KINDS, {"run": run}).all()}


def remove(tx: Tx, id: str) -> None:
    tx.execute(_REMOVE, {"id": id})


def remove_all(tx: Tx, run: str) -> None:
    tx.execute(_REMOVE_ALL, {"run": run})


def postpone(tx: Tx, run: str, until: float) -> None:
    tx.execute(update(calls).filter_by(run=run).values(due_at=until))


def soonest(tx: Tx, me: str, *, but: Container[str], most: int) -> list[NodeCall]:
    """The calls of this controller's runs that are due soonest, except the ids in `but`."""
    rows = tx.execute(_MINE, {"me": me, "most": most}).all()
    return _ROWS.typed(row for row in rows if row[0] not in but)
