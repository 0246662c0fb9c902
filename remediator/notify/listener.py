"""Keeps a chat connected, and turns the answers that arrive into votes."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import insert, select, update

from remediator.approvals import actors, requests, votes
from remediator.chats.base import AnswerNotStored, DeliveryError
from remediator.common.background import Job, Supervisor
from remediator.config.notify import Route
from remediator.config.settings import Settings
from remediator.config.site import Site
from remediator.model.notices import Choice, Notice, Reply
from remediator.notify import channels
from remediator.notify.deliver import describe_error
from remediator.notify.routing import Address
from remediator.store import audit, outbox
from remediator.store.database import Database, StoreError, mark_news
from remediator.store.tables import approvals, deliveries, heard

log = logging.getLogger(__name__)

FIRST_WAIT, LONGEST_WAIT = 0.5, 30
LONGEST_ASKED_WAIT = 3600
TELL_AFTER = 120
# For this long after a request's deadline, an answer given while nothing was listening still gets a
# reply that refuses it.
LOOK_BACK = 24 * 3600


class Listener:
    """Implements `chats.base.Inbox`, which a service's `listen` is given."""

    def __init__(
        self, db: Database, site: Callable[[], Site], settings: Settings, chat: str
    ) -> None:
        self._db, self._site, self._settings, self._chat = db, site, settings, chat
        self.places = sorted({getattr(x, chat) for x in settings.routes if x.chat == chat})
        self.given = (getattr(settings, chat), self.places)
        self.is_needed = all(self.given)
        self.stopping = threading.Event()
        self._wait = FIRST_WAIT
        self._down_since: float | None = None
        self._outage_reported = False

    def start(self, supervisor: Supervisor) -> None:
        Job(supervisor, f"Listening to {self._name}", self._listen, stopping=self.stopping).start()

    def stop(self) -> None:
        """Stop counting answers at once, without waiting for a long poll to return."""
        self.stopping.set()

    def connected(self) -> None:
        self._wait, self._down_since = FIRST_WAIT, None
        if self._outage_reported:
            self._outage_reported = False
            self._report("chat.up", Notice(title=f"Answers in {self._name} are heard again"))

    def answer(self, event: str, user_id: str, id: str, choice: Choice) -> Reply | None:
        try:
            return None if self.stopping.is_set() else self._count(event, user_id, id, choice)
        except StoreError:
            raise AnswerNotStored("the database cannot be written") from None

    def _count(self, event: str, user_id: str, id: str, choice: Choice) -> Reply | None:
        site = self._site()
        with self._db.write() as tx:
            if requests.find(tx, id=id) is None:
                return Reply(False, "Not counted: this site has no such request.")
            this = {"approval": id, "event": f"{self._chat} {event}"}
            if tx.execute(select(heard).filter_by(**this)).first():
                return None
            tx.execute(insert(heard).values(this))
            voter = actors.in_chat(site.settings, self._chat, user_id)
            return votes.cast(tx, site, id, voter, choice)

    def recent_requests(self, place: str) -> list[str]:
        sent = (
            select(deliveries.c.message)
            .join(approvals, approvals.c.id == deliveries.c.approval)
            .where(deliveries.c.route == self._route(place), deliveries.c.message.is_not(None))
            .where(approvals.c.expires_at > time.time() - LOOK_BACK)
            .order_by(deliveries.c.notice.desc())
        )
        with self._db.read() as tx:
            return list(tx.scalars(sent))

    def refresh_requests(self, place: str) -> None:
        waiting = select(approvals.c.id).filter_by(state="pending")
        these = (
            update(deliveries)
            .where(deliveries.c.route == self._route(place), deliveries.c.approval.in_(waiting))
            .where(deliveries.c.message.is_not(None), deliveries.c.due_at.is_(None))
        )
        with self._db.write() as tx:
            tx.execute(these.values(due_at=0))
            mark_news(tx)

    def _route(self, place: str) -> str:
        return Address("", Route.model_validate({self._chat: place})).id

    @property
    def _name(self) -> str:
        return self._chat.capitalize()

    def _listen(self) -> float:
        """A lost connection is reported here as the chat's failure, not as a failing daemon job."""
        asked = 0.0
        try:
            channels.chat(self._settings, self._chat).listen(self)
        except Exception as error:  # Reconnect after any error.
            asked = error.wait if isinstance(error, DeliveryError) else 0
            if not self.stopping.is_set():
                self._lost(describe_error(error), asked)
        wait, self._wait = self._wait, min(2 * self._wait, LONGEST_WAIT)
        return max(wait, min(asked, LONGEST_ASKED_WAIT))

    def _lost(self, why: str, wait: float) -> None:
        """`wait` counts towards the outage already, since no attempt will be made during it."""
        if self._down_since is None:
            self._down_since = time.monotonic()
            log.warning("Connecting to %s again: %s", self._name, why)
        if not self._outage_reported and time.monotonic() + wait - self._down_since >= TELL_AFTER:
            self._outage_reported = True
            lines = [
                why,
                "Until the connection is back, answer by a link or with `remediate approve`.",
            ]
            title = f"Answers in {self._name} are not being heard"
            self._report("chat.down", Notice(title=title, lines=lines, severity="warning"))

    def _report(self, kind: str, notice: Notice) -> None:
        with suppress(StoreError), self._db.write() as tx:
            audit.append(tx, kind, ". ".join([notice.title, *notice.lines[:1]]))
            outbox.post(tx, notice)
