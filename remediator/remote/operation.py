"""Sends one operation to a node, so that it takes effect at most once and is never interrupted.

A `Sender` has its own thread, which outlives the callers that wait for it. It sends only while a
caller is waiting. It keeps each shell that may be running the operation open until the receipt
shows that the operation has ended.
"""

import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from tenacity import Retrying, retry_if_result, wait_random_exponential

from remediator.common.threads import in_background
from remediator.model.base import sha256
from remediator.model.plans import Operation, Result, Status
from remediator.remote import receipts
from remediator.remote.errors import NotSent, RemoteError
from remediator.remote.jobs import CLOCK, ScriptJob
from remediator.remote.pool import IDLE_TIMEOUT, SessionPool, Slot, Stop, finished
from remediator.remote.retries import retried
from remediator.remote.session import Session

KEEP_RECEIPTS = 30 * 86400
ASK_TIMEOUT = 60.0
_SENDS = 3
_UNSETTLED = (Status.RUNNING, Status.UNKNOWN)

ResultParser = Callable[[dict[str, Any]], Result]


def _receipt(pool: SessionPool, operation: Operation, mode: str) -> dict[str, Any]:
    # Windows ignores case in names and forbids some characters, so the hash tells ids apart.
    name = f"{re.sub(r'[^A-Za-z0-9]+', '-', operation.id)[:48]}-{sha256(operation.id)[:16]}"
    return {
        "Mode": mode,
        "Claim": receipts.claim(operation.id),
        "Receipt": f"op-{name}.receipt",
        "ReceiptDir": pool.node.receipt_dir,
    }


def ask(
    pool: SessionPool, operation: Operation, read: ResultParser, stop: Stop, *, void: bool
) -> Result | None:
    """Read the operation's receipt.

    If there is none, `void` writes one that stops the operation from ever starting. Without `void`,
    the result is then None.
    """
    job = ScriptJob(("folder", "receipt"), _receipt(pool, operation, "void" if void else "look"))
    deadline = time.monotonic() + ASK_TIMEOUT
    try:
        answer = retried(lambda: pool.read(job, deadline, stop), lambda _: True, stop)
    except RemoteError as error:
        return Result(status=Status.UNKNOWN, summary=str(error))
    if answer.value is None:
        return None
    result = read(receipts.result_in(answer.value))
    if result.status == Status.NO_RECEIPT:
        # The folder is unusable, so nothing was voided, and it may have held a receipt earlier.
        return Result(status=Status.UNKNOWN, summary=result.summary)
    return result


def unknown_if_pruned(operation: Operation, result: Result) -> Result:
    """Turn NOT_SENT into UNKNOWN if the node may already have pruned the operation's receipt."""
    if result.status == Status.NOT_SENT and time.time() > operation.expires_at + KEEP_RECEIPTS / 2:
        summary = "It is so old that the node may have pruned its receipt."
        return Result(status=Status.UNKNOWN, summary=summary)
    return result


class Sender:
    def __init__(
        self,
        pool: SessionPool,
        operation: Operation,
        job: ScriptJob,
        read: ResultParser,
        closed: Stop,
    ) -> None:
        self.pool = pool
        self._operation = operation
        self.job = job
        self._read = read
        self._closed = closed
        self._lock = threading.Lock()
        self._waiters = 0
        self._sent = False
        self._sent_at = 0.0
        self._cancelled = False
        self._idle_timeout = IDLE_TIMEOUT["work"]
        self._held: list[Slot] = []
        self._latest = Result(status=Status.RUNNING, summary="The node is still at work.")
        self._result: Future[Result] | None = None

    @property
    def over(self) -> bool:
        if self._sent and not self._operation.receipt:
            # With no receipt the node would accept a second send, so this sender is kept to prevent
            # it.
            return False
        return self._cancelled or bool(self._result and self._result.done())

    def wait(self, timeout: float, stop: Stop) -> Result:
        """Raises NotSent if this sender sent nothing, and never will."""
        deadline = time.monotonic() + timeout
        with self._lock:
            self._waiters += 1
            if not self._result:
                self._idle_timeout = max(self._idle_timeout, min(2 * timeout, 7 * 86400))
                self._result = in_background(self._send_and_follow)
        try:
            finished(self._result, lambda: time.monotonic() > deadline or stop() or self._closed())
        finally:
            with self._lock:
                self._waiters -= 1
                self._cancelled = self._cancelled or not (self._sent or self._waiters)
        if self._result.done():
            return self._result.result()
        if self._cancelled:
            raise NotSent(f"The wait ended before it could be sent to {self.pool.node.name}.")
        return self._latest

    def _has_no_waiters(self) -> bool:
        return not self._waiters

    def _send_and_follow(self) -> Result:
        first = retried(self._send, lambda error: isinstance(error, NotSent), self._has_no_waiters)
        if not self._operation.receipt:
            return first
        self._latest = result = first
        if result.status in _UNSETTLED:
            result = Retrying(
                retry=retry_if_result(self._keep_following),
                wait=wait_random_exponential(multiplier=0.2, min=0.1, max=3),
            )(self._follow)
        if result.status not in _UNSETTLED:
            for slot in self._held:
                self.pool.release(slot)
        else:
            for slot in self._held:
                self.pool.abandon(slot)
        return result

    def _keep_following(self, result: Result) -> bool:
        self._latest = result
        if result.status not in _UNSETTLED or self._closed():
            return False
        if self._waiters:
            return True
        return bool(self._held) and time.monotonic() < self._sent_at + self._idle_timeout

    def _follow(self) -> Result:
        again = not self._has_no_waiters() and len(self._held) < _SENDS
        if result := ask(self.pool, self._operation, self._read, self._closed, void=not again):
            return result
        try:
            return self._send()
        except NotSent as error:
            return Result(status=Status.UNKNOWN, summary=str(error))

    def _send(self) -> Result:
        """Raises NotSent, or blocks until the pipeline ends or the connection is lost."""
        operation = self._operation
        slot = self.pool.acquire("work", self._has_no_waiters, brief=False)
        try:
            session = self.pool.ready(slot, self._idle_timeout)
            job = self._stamped(session)
            with self._lock:
                if self._cancelled or self._has_no_waiters():
                    raise NotSent("Nobody is waiting for it.")
                self._sent = True
        except RemoteError as error:
            self.pool.release(slot)
            raise NotSent(str(error), transient=error.transient) from None
        self._sent_at = time.monotonic()
        try:
            result = self._read(receipts.result_in(session.run(job).value))
        except NotSent:
            self._sent = bool(self._held)
            raise
        except RemoteError as error:
            return Result(status=Status.UNKNOWN, summary=str(error))
        finally:
            if not session.busy:
                self.pool.release(slot)
            elif operation.receipt:
                self._held.append(slot)
            else:
                self.pool.abandon(slot)
        if result.status == Status.NO_RECEIPT and self._held:
            # An earlier send, whose answer was lost, may have been able to use the receipt folder.
            return Result(status=Status.UNKNOWN, summary=result.summary)
        return result

    def _stamped(self, session: Session) -> ScriptJob:
        """The job with its receipt, and its expiry on the node's clock."""
        skew = session.run(CLOCK).skew if session.skew is None else session.skew
        request = _receipt(
            self.pool, self._operation, "apply" if self._operation.receipt else "bare"
        )
        request["Expires"] = self._operation.expires_at + skew
        # Pruning lists the receipt folder, which is slow, so it is done once in each session.
        if not session.pruned:
            request["KeepFor"] = KEEP_RECEIPTS
            session.pruned = True
        return replace(self.job, request=self.job.request | request)
