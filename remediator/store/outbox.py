"""Queues notices. Each is committed with the change that it reports, and is sent afterwards."""

from sqlalchemy import bindparam, func, insert, select, update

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
    ends = notice.topic if notice.ends_topic else None
    tx.execute(_POST, {"at": time_of(tx), "notice": notice, "ends": ends})
    mark_news(tx)


def post_to(tx: Tx, route: str, notice: Notice, thread: str) -> None:
    """Queue a notice for one route alone, whatever its filters say."""
    now = time_of(tx)
    tx.execute(_POST, {"at": now, "notice": notice, "routed": True})
    seq = tx.scalar(select(func.max(notices.c.seq)))  # Only one transaction writes at a time.
    delivery = {"notice": seq, "route": route, "posted_at": now, "due_at": 0, "thread": thread}
    tx.execute(insert(deliveries).values(delivery))


def refresh(tx: Tx, run: str) -> None:
    """Queue an update of the run's approval requests, in the chats where messages can be edited."""
    tx.execute(_REFRESH, {"run": run})
    mark_news(tx)
