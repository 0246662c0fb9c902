"""Queues notices. Each is committed with the change that it reports, and is sent afterwards."""

from sqlalchemy import bindparam, insert, select, update

from remediator.model.notices import Notice
from remediator.store.database import Tx, mark_news, time_of
from remediator.store.tables import approvals, deliveries, notices

_POST = insert(notices)
_ASKED = select(approvals.c.id).where(approvals.c.run == bindparam("run"))
_REFRESH = (
    update(deliveries)
    .where(deliveries.c.approval.in_(_ASKED), deliveries.c.message.is_not(None))
    .values(due_at=0)
)


def post(tx: Tx, notice: Notice) -> None:
    tx.execute(_POST, {"at": time_of(tx), "notice": notice})
    mark_news(tx)


def refresh(tx: Tx, run: str) -> None:
    """Queue an update of the run's approval requests, in the chats where messages can be edited."""
    tx.execute(_REFRESH, {"run": run})
    mark_news(tx)
