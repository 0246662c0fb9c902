"""The session pool of one node: one for the watch, one kept a while for work, more when busy."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Literal, TypeVar

from remediator.common.threads import in_background
from remediator.config.inventory import Node
from remediator.model.times import format_duration
from remediator.remote.accounts import Accounts
from remediator.remote.connection import Connection
from remediator.remote.errors import NotSent, Unknown
from remediator.remote.jobs import ScriptJob
from remediator.remote.orphans import Orphans, ShellRecords
from remediator.remote.session import Output, Session

Lane = Literal["work", "watch", "closing"]
Stop = Callable[[], bool]
T = TypeVar("T")

MAX_SHELLS = 4
"""Windows may allow a user only five, and one is left for a command run by hand."""
IDLE_TIMEOUT: dict[Lane, float] = {"work": 1800, "watch": 180}
"""Seconds after which the node ends a shell whose client has died.

It is long in the work lane, because an apply must outlive its controller.
"""
TICK = 0.1
_QUEUE_WAIT = 5.0
"""How long a call waits behind a read before it opens a session of its own."""


def finished(future: Future[T], give_up: Stop) -> bool:
    """Wait until `future` is done or `give_up` returns True. Returns whether it is done."""
    began = time.monotonic()
    while not future.done() and not give_up():
        wait([future], min(TICK + (time.monotonic() - began) / 2, 1))
    return future.done()


@dataclass(eq=False)
class Slot:
    """Permission to use one of the node's `MAX_SHELLS` shells."""

    lane: Lane
    brief: bool
    """True for a read, which is worth queueing behind, and which ends soon after it is stopped."""
    session: Session | None
    handed_over: bool = False
    """True once a watch's shell belongs to the work lane. The watch must then not delete it."""


class SessionPool:
    def __init__(self, node: Node, accounts: Accounts, records: ShellRecords) -> None:
        self.node = node
        self._accounts = accounts
        self._changed = threading.Condition()
        self._warm: Session | None = None
        self._slots: list[Slot] = []
        self._offered: Slot | None = None
        self._records = records
        self._orphans = Orphans(node.name, records)
        self._retired = False
        self._long_read = threading.Lock()

    def read_long(self, job: ScriptJob, deadline: float, stop: Stop) -> Output:
        """As `read`, but one at a time, so that a change and the probes each still get a shell."""
        while not self._long_read.acquire(timeout=TICK):
            if time.monotonic() > deadline or stop():
                raise NotSent(f"Another `read_only` step on {self.node.name} did not end in time.")
        try:
            return self.read(job, deadline, stop, brief=False)
        finally:
            self._long_read.release()

    def read(self, job: ScriptJob, deadline: float, stop: Stop, *, brief: bool = True) -> Output:
        """Run a job that is safe to interrupt, and stop it at `deadline` on the monotonic clock."""
        began = time.monotonic()

        def give_up() -> bool:
            return time.monotonic() > deadline or stop()

        slot = self.acquire("work", give_up, brief=brief)
        # If the worker takes `sending` first, the job is sent. If the caller does, it never is.
        sending = threading.Lock()
        ending = threading.Lock()

        def end(*, running: bool) -> None:
            if ending.acquire(blocking=False):
                if running and slot.session:
                    slot.session.abandon()
                self.release(slot)

        def work() -> Output:
            try:
                session = self.ready(slot, IDLE_TIMEOUT["work"])
                if not sending.acquire(blocking=False):
                    raise NotSent("Nobody is waiting for it.")
                return session.run(job)
            finally:
                end(running=False)

        future = in_background(work)
        try:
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

    def acquire(self, lane: Lane, give_up: Stop, *, brief: bool) -> Slot:
        queue_until = time.monotonic() + _QUEUE_WAIT
        while not give_up():
            with self._changed:
                warm = self._take_warm() if lane == "work" else None
                if warm or self._has_room(lane, time.monotonic() > queue_until):
                    self._slots.append(slot := Slot(lane, brief, warm))
                    return slot
                self._changed.wait(TICK)
        raise NotSent(f"No session with {self.node.name} came free in time.")

    def _take_warm(self) -> Session | None:
        warm, self._warm = self._warm, None
        return warm

    def _has_room(self, lane: Lane, waited_enough: bool) -> bool:
        in_lane = [slot for slot in self._slots if slot.lane == lane]
        if len(self._slots) + bool(self._warm) >= MAX_SHELLS:
            return False
        return waited_enough or not any(slot.brief for slot in in_lane)

    def ready(self, slot: Slot, idle_timeout: float) -> Session:
        """A session for a work slot: the one that it has, the watch's, or a new one."""
        if old := slot.session or self._take_over(slot, idle_timeout):
            fits = old.reusable and old.idle_timeout >= idle_timeout
            # A change must not start in a shell that another controller is about to delete. A new
            # shell is safe, because the change's operation is already stored.
            if fits and (slot.brief or self._records.keep_for_change(old.shell_id)):
                return old
            old.disconnect(self._orphans)
        return self.open(slot, idle_timeout)

    def open(self, slot: Slot, idle_timeout: float, runspaces: int = 1) -> Session:
        slot.session = Session(self.node, self._accounts, idle_timeout)
        slot.session.open(self._orphans, for_changes=slot.lane == "work", runspaces=runspaces)
        return slot.session

    def offer(self, watch: Slot) -> None:
        """Let the next call that has no session take over this watch's shell."""
        with self._changed:
            self._offered = watch

    def withdraw(self, watch: Slot) -> bool:
        """End the offer for good. Returns whether the shell is still the watch's, to release."""
        with self._changed:
            if self._offered is watch:
                self._offered = None
            return not watch.handed_over

    def _take_over(self, slot: Slot, idle_timeout: float) -> Session | None:
        """The watch's shell, for the node's only call. The watch's next shell must have room."""
        watch = self._offered
        if not (watch and watch.session) or watch.session.idle_timeout < idle_timeout:
            return None
        session = watch.session.second()
        with self._changed:
            others = [each for each in self._slots if each.lane == "work" and each is not slot]
            if self._offered is watch and not (others or self._warm):
                self._offered, watch.handed_over, slot.session = None, True, session
                self._free(watch)
        if slot.session:
            session.log_on()
        return slot.session

    def release(self, slot: Slot) -> None:
        """Keep the session open if it is reusable and needed. Otherwise close it, even if busy."""
        session = slot.session
        with self._changed:
            self.drop_expired()
            wanted = slot.lane == "work" and not (self._retired or self._warm)
            if session and session.reusable and wanted:
                self._warm = session
                self._free(slot)
                return
            slot.brief = True
        # Close in the background, so that an unresponsive node does not delay the caller's error.
        in_background(lambda: self._end(slot))

    def drop_expired(self) -> None:
        """Without this, a node that was fixed would keep a second PowerShell for half an hour."""
        with self._changed:
            if self._warm and not self._warm.reusable:
                self._close_idle()

    def _close_idle(self) -> None:
        self._slots.append(slot := Slot("closing", True, self._take_warm()))
        in_background(lambda: self._end(slot))

    def _end(self, slot: Slot) -> None:
        if slot.session and slot.session.has_shell:
            slot.session.close(self._orphans)
            self._close_orphans()
        elif slot.lane == "closing":
            self._close_orphans()
        self._free(slot)

    def abandon(self, slot: Slot) -> None:
        """Free the slot without closing its shell. The node ends a shell that stays idle."""
        if slot.session:
            self._records.leave(slot.session.shell_id)
        self._free(slot)

    def _free(self, slot: Slot) -> None:
        with self._changed:
            self._slots.remove(slot)
            self._changed.notify_all()

    def _close_orphans(self) -> None:
        if self._orphans:
            # If the node cannot be reached now, the shells are closed when a session is next
            # opened.
            with suppress(Exception), closing(Connection(self.node, self._accounts)) as connection:
                self._orphans.close(connection)

    def retire(self) -> None:
        """Begin to close the idle session, and close each of the others when it is released."""
        with self._changed:
            self._retired = True
            if self._warm or self._orphans:
                self._close_idle()

    def wait_until_closed(self, deadline: float) -> None:
        """Does not wait for the shell of a change, nor past `deadline` on the monotonic clock."""
        with self._changed:
            left = max(deadline - time.monotonic(), 0)
            self._changed.wait_for(lambda: not any(slot.brief for slot in self._slots), left)
