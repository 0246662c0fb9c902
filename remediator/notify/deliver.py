"""Sends the notices that are due at one address, in order, and records the results."""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Row, select, update

from remediator.approvals import requests
from remediator.chats.base import DeliveryError
from remediator.chats.message import Message
from remediator.config.site import Site
from remediator.model.errors import UserError
from remediator.model.notices import Notice
from remediator.model.text import one_line
from remediator.notify import channels, compose, routing
from remediator.notify.routing import Address
from remediator.store import audit
from remediator.store.database import Database, Tx
from remediator.store.tables import deliveries, notices

CLAIM = 60
LONGEST_WAIT = 60
GIVE_UP_AFTER = 24 * 3600

_WITH_CONTENT = (
    select(deliveries, notices.c.notice.label("content"))
    .join(notices, notices.c.seq == deliveries.c.notice)
    .order_by(deliveries.c.notice)
)


def routes_due(tx: Tx, *, last: bool) -> set[str]:
    busy = deliveries.c.due_at.is_not(None) & (deliveries.c.claimed_until > time.time())
    due = set(tx.scalars(select(deliveries.c.route).where(_is_due(last))))
    return due - set(tx.scalars(select(deliveries.c.route).where(busy))) if due else due


def drop_stranded(tx: Tx, routes: set[str]) -> None:
    """Give up deliveries to routes that are not in `routes`, once they are a day old.

    The delay is for a route that another controller has loaded and this one has not yet.
    """
    old = deliveries.c.due_at.is_not(None) & (deliveries.c.posted_at < time.time() - GIVE_UP_AFTER)
    tx.execute(update(deliveries).where(old, deliveries.c.route.not_in(routes)).values(due_at=None))


def deliver(db: Database, site: Site, address: Address, *, last: bool) -> None:
    """`last` means that this process is stopping, so digests are sent without waiting."""
    with db.read() as tx:
        mine = _WITH_CONTENT.where(deliveries.c.route == address.id, _is_due(last))
        batches = _batches(tx.execute(mine).all())
    for batch in batches:
        these = (deliveries.c.route == address.id) & deliveries.c.notice.in_(batch)
        with db.write() as tx:
            if address.id not in routes_due(tx, last=last):
                return
            rows = tx.execute(_WITH_CONTENT.where(these, _is_due(last))).all()
            tx.execute(update(deliveries).where(these).values(claimed_until=time.time() + CLAIM))
        try:
            columns = _attempt(db, site, address, rows) if rows else {}
        except Exception as error:  # However a service fails, the notice is retried.
            with db.write() as tx:
                _record_failure(tx, address, rows, these, error)
            continue
        with db.write() as tx:
            shown = columns.pop("standing", None)
            tx.execute(update(deliveries).where(these).values(claimed_until=None, **columns))
            # An answer may have come while the message was being sent. If so, edit the message.
            if shown is not None and _standing(tx, rows[0]) != shown:
                tx.execute(update(deliveries).where(these).values(due_at=0))


def _is_due(last: bool) -> ColumnElement[bool]:
    due = deliveries.c.due_at <= time.time()
    untried = deliveries.c.due_at.is_not(None) & (deliveries.c.attempts == 0)
    return due | untried if last else due


def _batches(rows: Sequence[Row[Any]]) -> list[list[int]]:
    """Group deliveries into messages. A backlog from an outage becomes a digest, like a storm."""
    foldable = [row for row in rows if not row.sent_at and routing.may_fold(Notice(**row.content))]
    folded = [row.notice for row in foldable if row.held or len(foldable) > routing.STORM]
    alone = {row.notice for row in rows} - set(folded)
    return [*([seq] for seq in sorted(alone)), *([folded[:500]] if folded else [])]


def _attempt(
    db: Database, site: Site, address: Address, rows: Sequence[Row[Any]]
) -> dict[str, Any]:
    """Send or edit one message. Returns the columns to update.

    If the message can be edited, the result also has `standing`: the status lines that it shows.
    """
    with db.read() as tx:
        wanted = [row for row in rows if row.sent_at or not _is_closed_request(tx, row)]
        if not wanted:
            return {"due_at": None}
        first = wanted[0]
        if len(wanted) > 1:
            message = compose.digest(tx, site, wanted)
        else:
            reader = routing.sole_reader(site.settings, address)
            message = compose.of_notice(db, tx, site, first, reader)
        root = _root(tx, address, message)
    channel = channels.channel(site.settings, address.route)
    done: dict[str, Any] = {"due_at": None, "attempts": 0}
    if first.message:
        channel.edit(first.message, message)
        return done | {"standing": message.standing}
    id = channel.post(message, root)
    done["sent_at"] = time.time()
    if id is None or len(rows) > 1:
        return done
    return done | {"message": id, "standing": message.standing}


def _is_closed_request(tx: Tx, row: Row[Any]) -> bool:
    """Whether this is a request that can no longer be answered, and so need not be sent."""
    approval = requests.find(tx, id=row.approval) if row.approval else None
    return bool(row.approval) and not (approval and requests.is_open(approval))


def _standing(tx: Tx, row: Row[Any]) -> list[str]:
    approval = requests.find(tx, id=row.approval) if row.approval else None
    return compose.standing(tx, approval, row.posted_at) if approval else []


def _root(tx: Tx, address: Address, message: Message) -> str | None:
    """The id of the first message of this thread at this address."""
    sent = select(deliveries.c.message).filter_by(route=address.id, thread=message.thread)
    first = sent.where(deliveries.c.message.is_not(None)).order_by(deliveries.c.sent_at).limit(1)
    return tx.scalar(first) if message.thread else None


def _record_failure(
    tx: Tx, address: Address, rows: Sequence[Row[Any]], these: ColumnElement[bool], error: Exception
) -> None:
    first, now = rows[0], time.time()
    again = now - max(first.posted_at, first.sent_at or 0) < GIVE_UP_AFTER
    asked = error.wait if isinstance(error, DeliveryError) else 0
    wait = max(min(2 ** min(first.attempts, 10), LONGEST_WAIT), min(asked, 3600))
    later = {"due_at": now + wait if again else None, "attempts": first.attempts + 1}
    tx.execute(update(deliveries).where(these).values(claimed_until=None, **later))
    if first.attempts and again:
        return
    notice = Notice.model_validate(first.content)
    what = f'"{one_line(notice.title, 120)}"' if len(rows) == 1 else "A digest"
    summary = (
        f"{what} was not {'edited at' if first.sent_at else 'sent to'} {address.label},"
        f" and {'will be tried again' if again else 'is given up'}: {describe_error(error)}"
    )
    about = notice.model_dump(include={"node", "incident", "run"}) if len(rows) == 1 else {}
    audit.append(tx, "notice.failed", summary, **about)


def describe_error(error: Exception) -> str:
    """Describe an error. Only its type is given if its text might quote a URL or a token."""
    return str(error) if isinstance(error, DeliveryError | UserError) else type(error).__name__
