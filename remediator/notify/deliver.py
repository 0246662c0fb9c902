"""Sends the notices that are due at one address, in order, and records the results."""

import time
from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import ColumnElement, Row, or_, select, update

from remediator.approvals import requests
from remediator.chats.base import Channel, DeliveryError, PartlySent
from remediator.chats.message import Message
from remediator.config.site import Site
from remediator.model.errors import UserError
from remediator.model.notices import Notice
from remediator.model.text import one_line
from remediator.notify import channels, compose, routing
from remediator.notify.routing import Address
from remediator.notify.tracking import Delivery, Tracker
from remediator.store import audit, tracked
from remediator.store.database import Database, Tx
from remediator.store.tables import deliveries, notices

CLAIM = 60
LONGEST_WAIT = 60
LONGEST_HOLD = 3600
"""The longest that a service can have its route wait by `Retry-After`."""
GIVE_UP_AFTER = 24 * 3600

_PENDING = deliveries.c.due_at.is_not(None)
_TOPIC = notices.c.notice["topic"].as_string()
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
    sender = _Sender(db, site, address, last)
    for batch in sender.batches():
        while (result := sender.send(batch)) == "more to send":
            pass
        if result == "route is busy":
            return


class _Sender:
    """One pass through the queue of one address."""

    def __init__(self, db: Database, site: Site, address: Address, last: bool) -> None:
        self._db, self._site, self._address, self._last = db, site, address, last
        self._mine = deliveries.c.route == address.id
        # Secrets are looked up here, since a slow vault must hold up no transaction and no claim.
        self._channel: Channel | Exception
        try:
            self._channel = channels.channel(site.settings, address.route)
            self._reader = routing.sole_reader(site.settings, address)
        except Exception as error:  # It is recorded as the failure of each delivery.
            self._channel = error

    def batches(self) -> list[list[int]]:
        if isinstance(self._channel, Tracker):
            with self._db.write() as tx:
                held = update(deliveries).where(self._mine, deliveries.c.held, _PENDING)
                tx.execute(held.values(held=False, due_at=0))
        with self._db.read() as tx:
            rows = tx.execute(_WITH_CONTENT.where(self._mine, _is_due(self._last))).all()
        if isinstance(self._channel, Tracker):
            return [[row.notice] for row in rows]
        return _batches(rows)

    def send(self, batch: list[int]) -> Literal["done", "more to send", "route is busy"]:
        these = self._mine & deliveries.c.notice.in_(batch)
        change = update(deliveries).where(these)
        with self._db.write() as tx:
            if self._address.id not in routes_due(tx, last=self._last):
                return "route is busy"
            rows = tx.execute(_WITH_CONTENT.where(these, _is_due(self._last))).all()
            if not rows:
                return "done"
            if (turn := self._turn_of(tx, rows[0])) is not None:
                tx.execute(change.values(due_at=turn))
                return "done"
            tx.execute(change.values(claimed_until=time.time() + CLAIM))
        try:
            columns = self._attempt(rows)
        except Exception as error:  # However a service fails, the notice is retried.
            with self._db.write() as tx:
                _record_failure(tx, self._address, rows, these, error)
            return "done"
        with self._db.write() as tx:
            shown = columns.pop("standing", None)
            tx.execute(change.values(claimed_until=None, **columns))
            # An answer may have come while the message was being sent. If so, edit the message.
            if shown is not None and _standing(tx, rows[0]) != shown:
                tx.execute(change.values(due_at=0))
        return "done" if "due_at" in columns else "more to send"

    def _turn_of(self, tx: Tx, row: Row[Any]) -> float | None:
        """When to look again, if an earlier notice about the same subject must go first."""
        if not (isinstance(self._channel, Tracker) and (subject := _subject_of(row))):
            return None
        earlier = _WITH_CONTENT.where(self._mine, _PENDING, deliveries.c.notice < row.notice)
        same = earlier.where(or_(deliveries.c.thread == subject, subject == _TOPIC))
        first = tx.execute(same.limit(1)).first()
        return None if first is None else float(first.due_at)

    def _attempt(self, rows: Sequence[Row[Any]]) -> dict[str, Any]:
        """Send or edit one message. Returns the columns to update.

        If the message can be edited, the result also has `standing`: the status lines it shows.
        """
        if isinstance(self._channel, Exception):
            raise self._channel.with_traceback(None)
        if isinstance(self._channel, Tracker):
            return self._track(self._channel, rows[0])
        if rows[0].content.get("follow_up"):  # Its secret no longer holds a pager's URL.
            with self._db.write() as tx:
                tracked.close(tx, self._address.id, rows[0].thread)
            return {"due_at": None}
        with self._db.read() as tx:
            wanted = [x for x in rows if x.sent_at or not compose.is_closed_request(tx, x.approval)]
            if not wanted:
                return {"due_at": None}
            first = wanted[0]
            if len(wanted) > 1:
                message = compose.digest(tx, self._site, wanted)
            else:
                message = compose.of_notice(self._db, tx, self._site, first, self._reader)
            root = _root(tx, self._address, message)
        done: dict[str, Any] = {"due_at": None, "attempts": 0}
        if first.message:
            id = self._channel.edit(first.message, message) or first.message
            return done | {"message": id, "standing": message.standing}
        id = self._channel.post(message, root)
        done["sent_at"] = time.time()
        if id is None or len(rows) > 1:
            return done
        return done | {"message": id, "standing": message.standing}

    def _track(self, tracker: Tracker, row: Row[Any]) -> dict[str, Any]:
        db, site, notice = self._db, self._site, Notice.model_validate(row.content)
        with db.read() as tx:
            message = compose.of_notice(db, tx, site, row, self._reader)
        about = (row.notice, row.posted_at, _subject_of(row))
        progress = tracker.deliver(Delivery(db, site, self._address, notice, message, *about))
        if progress == "more to send":
            return {"attempts": 0}
        return {"due_at": None, "sent_at": time.time() if progress == "sent" else None}


def _subject_of(row: Row[Any]) -> str | None:
    subject: str | None = row.thread or row.content.get("topic")
    return subject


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
    asked, partly = wait_asked(error), isinstance(error, PartlySent)
    # A rate limit that lets a part through each time calls for no longer wait than it names.
    is_paced = partly and asked > 0
    attempts = 0 if is_paced else first.attempts
    until = now + max(min(2 ** min(attempts, 10), LONGEST_WAIT), asked)
    later = {"due_at": until if again else None, "attempts": attempts + 1}
    if isinstance(error, PartlySent):
        later |= {"message": error.id, "sent_at": first.sent_at or now}
    hold = until if asked else None
    tx.execute(update(deliveries).where(these).values(claimed_until=hold, **later))
    if (first.attempts or is_paced) and again:
        return
    notice = Notice.model_validate(first.content)
    what = f'"{one_line(notice.title, 120)}"' if len(rows) == 1 else "A digest"
    summary = (
        f"{what} was not {'edited at' if first.sent_at else 'sent to'} {address.label},"
        f" and {'will be tried again' if again else 'is given up'}: {describe_error(error)}"
    )
    about = notice.model_dump(include={"node", "incident", "run"}) if len(rows) == 1 else {}
    audit.append(tx, "notice.failed", summary, **about)


def wait_asked(error: Exception) -> float:
    return min(error.wait, LONGEST_HOLD) if isinstance(error, DeliveryError) else 0


def describe_error(error: Exception) -> str:
    """Describe an error. Only its type is given if its text might quote a URL or a token."""
    return str(error) if isinstance(error, DeliveryError | UserError) else type(error).__name__
