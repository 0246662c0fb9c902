"""The shell in which `scripts/watch.ps1` runs, from its opening until it is closed or handed over.

A new PowerShell takes most of a second to start, and a spare one would double what an idle node
pays. So the first fix is given this one, and the stream opens another to watch from.
"""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from remediator.common.loop import in_thread
from remediator.common.pacing import take_turn
from remediator.remote import own_scripts
from remediator.remote.errors import Failed, Interrupted, RemoteError
from remediator.remote.jobs import join_scripts
from remediator.remote.open_pipeline import OpenPipeline
from remediator.remote.pool import IDLE_TIMEOUT, SessionPool, Slot, Stop
from remediator.remote.session import Session
from remediator.remote.subscription import Message

T = TypeVar("T")

WARM_UP_WITHIN = 30.0
IDLE_TIMEOUT_FOR_FIXES = 7200.0
"""WinRM's own default. It cannot be raised later, and a change needs twice its step's timeout."""
MAX_WRITTEN = 400_000
"""Characters of answers after which a turn ends early."""
STOP_WITHIN = 60.0
MAX_STUCK = 3
"""When this many scripts have not stopped within `STOP_WITHIN`, only a new process frees them."""


class NotWarmed(Exception):
    """The warm-up failed or hung, as on a sick disk. The node must be watched all the same."""


class WatchShell:
    """Used only on the loop of `common.loop`. Close it once, even if it failed to open."""

    def __init__(self, pool: SessionPool, closed: Stop, *, for_fixes: bool) -> None:
        self._pool, self._closed, self._for_fixes = pool, closed, for_fixes
        self._slot: Slot | None = None
        self._pipeline: OpenPipeline | None = None
        self._receiving: asyncio.Task[Any] | None = None
        self._offered = False
        self._turn_sent = 0.0
        self._travel = math.inf

    @property
    def handed_over(self) -> bool:
        return bool(self._slot and self._slot.handed_over)

    async def open(self, *, warm_up: bool) -> None:
        """Raises `NotWarmed` if only the warm-up failed. The shell is then of no use."""
        await in_thread(self._begin)
        # The first turn runs nothing. The script may be slow to start, and every answer in that
        # turn would be dated back by as long.
        await self._listen(lambda *_: None)
        if self._for_fixes and warm_up:
            try:
                await self._unless_closed(self._warm_up)
            except (RemoteError, TimeoutError):
                raise NotWarmed from None

    async def turn(
        self, turn: Callable[[Session], dict[str, Any]], deliver: Callable[[int, Message], None]
    ) -> None:
        """Send what `turn` gives, and deliver each answer with the id of its list of jobs."""
        assert self._slot
        await in_thread(lambda: self._send(turn(self._session)))
        # Only now, because sending the jobs may have agreed on a key, which a fix must share.
        if self._for_fixes and not self._offered:
            self._offered = True
            self._pool.offer(self._slot)
        await self._listen(deliver)

    def interrupt(self) -> None:
        """Once `closed` is true, end the wait for the node's next answer."""
        if self._receiving:
            self._receiving.cancel()

    async def close(self) -> None:
        if not self._slot:
            return
        if self._pool.withdraw(self._slot):
            if self._slot.session and self._slot.session.has_shell:
                await take_turn()
            self._pool.release(self._slot)
        elif self._pipeline:
            await in_thread(self._pipeline.finish)
            self._session.hang_up()
        if self._pipeline:
            self._pipeline.forget()

    def _begin(self) -> None:
        self._slot = self._pool.acquire("watch", self._closed, brief=True)
        if self._for_fixes:
            self._session = self._pool.open(self._slot, IDLE_TIMEOUT_FOR_FIXES, runspaces=2)
        else:
            self._session = self._pool.open(self._slot, IDLE_TIMEOUT["watch"])
        if self._closed():
            raise Interrupted
        self._session.abandon()  # Its connection will be in use, so another must close it.
        limits = {"MaxWritten": MAX_WRITTEN, "StopWithin": STOP_WITHIN, "MaxStuck": MAX_STUCK}
        request = limits | {"Shell": self._session.shell_id}
        self._pipeline = OpenPipeline(self._session, join_scripts("scripts", "watch"), request)
        self._send({"Add": [], "Drop": [], "Seconds": 0.0})

    async def _warm_up(self) -> None:
        """Run the wrapper of a change around an empty script, so that the node has loaded it."""
        session = self._session
        job = own_scripts.warm_up_job(session.node.receipt_dir, session.shell_id)
        await asyncio.wait_for(in_thread(lambda: session.run(job)), WARM_UP_WITHIN)

    def _send(self, turn: dict[str, Any]) -> None:
        assert self._pipeline
        self._turn_sent, self._travel = time.monotonic(), math.inf
        self._pipeline.send(turn)

    async def _listen(self, deliver: Callable[[int, Message], None]) -> None:
        assert self._pipeline
        while True:
            head, _, body = (await self._unless_closed(self._pipeline.receive)).partition(b"\n")
            kind, *numbers = head.decode().split()
            id, job, step, began, ended, written, clock = map(int, numbers)
            self._session.skew = clock / 1000 - time.time()
            if kind == "renew":
                raise Interrupted
            if kind == "end":
                return
            if not id:
                raise Failed(f"The watch on {self._pool.node.name} failed: {body.decode()}")
            # The node's turn began after we sent it, and at most this long after. It is negative
            # if the node's stopwatch runs fast.
            elapsed = time.monotonic() - self._turn_sent
            self._travel = min(self._travel, elapsed - written / 1000)
            ago = elapsed - began / 1000 - min(self._travel, 0)
            took = (ended - began) / 1000 + max(self._travel, 0)
            deliver(id, Message(kind, job, step, time.time() - ago, took, body))
            self._pool.drop_expired()

    async def _unless_closed(self, wait: Callable[[], Awaitable[T]]) -> T:
        if self._closed():
            raise Interrupted
        self._receiving = asyncio.current_task()
        try:
            return await wait()
        except asyncio.CancelledError:
            raise Interrupted from None
        finally:
            self._receiving = None
