"""Sends notices and listens to chats on background threads, so that no run waits for either."""

import threading
import time
from collections.abc import Callable

from remediator.common.background import Job, Supervisor
from remediator.config.chat_keys import CHATS
from remediator.config.site import Site
from remediator.notify import deliver, routing, tracking
from remediator.notify.listener import Listener
from remediator.notify.routing import Address
from remediator.store.database import Database

POLL = 0.5
LONGEST_WAIT = 5.0


class Dispatcher:
    """Several may share a database: each delivery is claimed, and each answer is counted once."""

    def __init__(
        self, db: Database, site: Callable[[], Site], supervisor: Supervisor | None = None
    ) -> None:
        self._supervisor = supervisor or Supervisor()
        self._db = db
        self._site = site
        self._applied_site: Site | None = None
        self._addresses: dict[str, Address] = {}
        self._senders: dict[str, Job] = {}
        self._listeners: dict[str, Listener] = {}
        self._follow_up_at = 0.0
        self._stopping = threading.Event()
        self._job = Job(
            self._supervisor,
            "Sending notices",
            self._round,
            stopping=self._stopping,
            wait=db.wait,
            gives_way=True,
            last=self._finish,
            vital=True,
            longest_wait=LONGEST_WAIT,
        )

    def start(self) -> None:
        self._job.start()

    def stop(self, timeout: float = 15) -> None:
        """Try once more to send what is due. The rest stays in the outbox."""
        self._stopping.set()
        self._db.wake()
        self._job.join(timeout)

    def _round(self, *, last: bool = False) -> float:
        site = self._site()
        if site is not self._applied_site:
            self._apply_settings(site)
        while self._has_unrouted():
            with self._db.write() as tx:
                routing.route_new(tx, site)
        # Every commit starts a round, and a storm leaves many pages and tickets to look through.
        if last or time.monotonic() >= self._follow_up_at:
            tracking.queue_follow_ups(self._db, set(self._addresses))
            self._follow_up_at = time.monotonic() + POLL
        with self._db.read() as tx:
            due = deliver.routes_due(tx, last=last)
        for id in due & self._addresses.keys():
            if id not in self._senders or not self._senders[id].is_alive:
                self._start_sender(self._addresses[id], last)
        return POLL

    def _has_unrouted(self) -> bool:
        with self._db.read() as tx:
            return routing.has_unrouted(tx)

    def _start_sender(self, address: Address, last: bool) -> None:
        """A thread for each address, so that a slow one delays no other."""

        def send() -> None:
            if current := self._addresses.get(address.id):
                deliver.deliver(self._db, self._site(), current, last=last)

        self._senders[address.id] = Job(
            self._supervisor,
            f"Sending to {address.label}",
            send,
            stopping=self._stopping,
            last=send if last else None,
            longest_wait=LONGEST_WAIT,
        ).start()

    def _finish(self) -> None:
        """Send the last notices in rounds: a busy address may have more, and then a page to end."""
        for listener in self._listeners.values():
            listener.stop()
        for _ in range(3):
            self._round(last=True)
            for sender in self._senders.values():
                sender.join()

    def _apply_settings(self, site: Site) -> None:
        """Apply the settings, at the start and after each reload."""
        settings = site.settings
        self._addresses = {each.id: each for each in reversed(routing.addresses(settings))}
        with self._db.write() as tx:
            routing.route_pending_again(tx, site)
            deliver.drop_stranded(tx, set(self._addresses))
            tracking.end_topics_of_removed_nodes(tx, site)
        for chat in CHATS:
            listener = Listener(self._db, self._site, settings, chat)
            running = self._listeners.get(chat)
            if running and running.given == listener.given:
                continue
            if running:
                self._listeners.pop(chat).stop()
            if listener.is_needed and not self._stopping.is_set():
                listener.start(self._supervisor)
                self._listeners[chat] = listener
        self._applied_site = site
