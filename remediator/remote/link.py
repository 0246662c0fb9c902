"""The sessions of one node: a warm one for each lane, and a few more while those are busy."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from remediator.config.inventory import Node
from remediator.model.times import format_duration
from remediator.remote.accounts import Accounts
from remediator.remote.connection import Connection
from remediator.remote.errors import NotSent, Unknown
from remediator.remote.jobs import Job
from remediator.remote.orphans import Orphans
from remediator.remote.session import Answer, Session

Lane = Literal["work", "watch"]
Stop = Callable[[], bool]
T = TypeVar("T")

MAX_SHELLS = 4
"""Windows may allow a user only five, and one is left for a command run by hand."""
IDLE_TIMEOUT: dict[Lane, float] = {"work": 1800, "watch": 180}
"""When the node ends a shell whose client has died. An apply must outlive its controller."""
TICK = 0.1
_QUEUE = 5.0
"""How long a call waits behind a read before it opens a session of its own."""


def in_background(work: Callable[[], T]) -> Future[T]:
    """Nothing interrupts a blocked socket, so callers keep their deadlines by not being on it."""
    future: Future[T] = Future()

    def run(future: Future[T]) -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)
        del future  # It may hold an error, whose traceback holds this frame.

    threading.Thread(target=run, args=[future], name="remote", daemon=True).start()
    return future


def finished(future: Future[T], give_up: Stop) -> bool:
    began = time.monotonic()
    while not future.done() and not give_up():
        wait([future], min(TICK + (time.monotonic() - began) / 2, 1))
    return future.done()


@dataclass(eq=False)
class Lease:
    """The right to one of the node's shells."""

    lane: Lane
    brief: bool
    """A read, which is worth waiting for, and which ends soon after it is told to."""
    session: Session | None
    stirred: threading.Event = field(default_factory=threading.Event)


class Link:
    def __init__(self, node: Node, accounts: Accounts) -> None:
        self.node = node
        self._accounts = accounts
        self._changed = threading.Condition()
        self._warm: dict[Lane, Session] = {}
        self._leases: list[Lease] = []
        self._orphans = Orphans()
        self._retired = False

    def read(self, job: Job, lane: Lane, deadline: float, stop: Stop) -> Answer:
        """Run a job that may be cut short, and do so at the deadline, on the monotonic clock.

        In the watch lane `stop` is asked only at a `stir`, since a thousand idle watches that each
        woke to ask would keep the controller busy.
        """
        began = time.monotonic()

        def give_up() -> bool:
            return time.monotonic() > deadline or stop()

        lease = self.lease(lane, give_up, brief=True)
        # Whoever takes it first decides: the worker to send, or the caller never to.
        sending = threading.Lock()
        ending = threading.Lock()

        def end(*, running: bool) -> None:
            if ending.acquire(blocking=False):
                if running and lease.session:
                    lease.session.abandon()
                self.release(lease)

        def work() -> Answer:
            try:
                session = self.ready(lease, IDLE_TIMEOUT[lane])
                if not sending.acquire(blocking=False):
                    raise NotSent("Nobody is waiting for it.")
                return session.run(job)
            finally:
                end(running=False)

        future = in_background(work)
        try:
            if lane == "watch":
                future.add_done_callback(lambda _: lease.stirred.set())
                while not future.done() and not give_up():
                    lease.stirred.wait(deadline - time.monotonic())
                    lease.stirred.clear()
            done = finished(future, give_up)
        finally:
            # Also on Ctrl-C.
            sent = not sending.acquire(blocking=False)
            if sent:
                end(running=True)
        try:
            if done:
                return future.result()
        finally:
            del future  # As in `in_background`.
        waited = format_duration(time.monotonic() - began)
        if sent:
            raise Unknown(f"{self.node.name} did not answer in {waited}; the script was stopped.")
        raise NotSent(f"{self.node.name} opened no session in {waited}. Check that it is up.")

    def stir(self) -> None:
        with self._changed:
            for lease in self._leases:
                lease.stirred.set()

    def is_working(self) -> bool:
        with self._changed:
            return any(lease.lane == "work" for lease in self._leases)

    def lease(self, lane: Lane, give_up: Stop, *, brief: bool) -> Lease:
        patience = time.monotonic() + _QUEUE
        while not give_up():
            with self._changed:
                if lane in self._warm or self._has_room(lane, time.monotonic() > patience):
                    self._leases.append(lease := Lease(lane, brief, self._warm.pop(lane, None)))
                    return lease
                self._changed.wait(TICK)
        raise NotSent(f"No session with {self.node.name} came free in time.")

    def _has_room(self, lane: Lane, impatient: bool) -> bool:
        in_lane = [lease for lease in self._leases if lease.lane == lane]
        if len(self._leases) + len(self._warm) >= MAX_SHELLS:
            return False
        # However many nodes are watched through a gateway, there is room to fix one.
        if lane == "watch" and len(in_lane) >= MAX_SHELLS - 2:
            return False
        return impatient or not any(lease.brief for lease in in_lane)

    def ready(self, lease: Lease, idle_timeout: float) -> Session:
        """The lease's session, opened or renewed if need be."""
        if old := lease.session:
            if old.reusable and old.idle_timeout >= idle_timeout:
                return old
            old.disconnect(self._orphans)
        lease.session = Session(self.node, self._accounts, idle_timeout)
        lease.session.open(self._orphans)
        return lease.session

    def release(self, lease: Lease) -> None:
        """Keep the session warm if it is fit and wanted. Else close it, whatever runs in it."""
        session = lease.session
        with self._changed:
            self._drop_cold()
            wanted = not self._retired and lease.lane not in self._warm
            if session and session.reusable and wanted:
                self._warm[lease.lane] = session
                self.forsake(lease)
                return
            lease.brief = True
        # A node that has just gone silent must not delay the report of it.
        in_background(lambda: self._end(lease))

    def _drop_cold(self) -> None:
        """Else every node that was ever fixed would keep that session's memory and socket."""
        for lane, session in list(self._warm.items()):
            if not session.reusable:
                self._warm.pop(lane).disconnect(self._orphans)

    def _end(self, lease: Lease) -> None:
        if lease.session and lease.session.has_shell:
            lease.session.close(self._orphans)
            self._close_orphans()
        self.forsake(lease)

    def forsake(self, lease: Lease) -> None:
        """Give up the lease and leave its shell alone: the node ends one that stays idle."""
        with self._changed:
            self._leases.remove(lease)
            self._changed.notify_all()

    def _close_orphans(self) -> None:
        if self._orphans:
            # If the node cannot be told now, it is told when a session is next opened.
            with suppress(Exception), closing(Connection(self.node, self._accounts)) as connection:
                self._orphans.close(connection)

    def retire(self) -> None:
        """Close the idle sessions, and each of the others when it is released."""
        with self._changed:
            self._retired = True
            idle, self._warm = self._warm.values(), {}
        self.stir()
        for session in idle:
            session.close(self._orphans)
        self._close_orphans()
        with self._changed:
            self._changed.wait_for(lambda: not any(lease.brief for lease in self._leases), 60)
