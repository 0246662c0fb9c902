"""One long-lived pipeline on a host, which repeats jobs and streams their answers.

`scripts/watch.ps1` is the other end. It works in turns, and the next turn is asked for only when
every answer so far has been dealt with. A controller that falls behind therefore slows the node
down, and events wait in the node's log.
"""

import asyncio
import threading
import time
from functools import partial
from typing import Any

from remediator.common import loop
from remediator.remote.errors import Interrupted, Moved, RemoteError
from remediator.remote.jobs import loader
from remediator.remote.pool import SessionPool
from remediator.remote.session import Session
from remediator.remote.subscription import Message, Subscription
from remediator.remote.watch_shell import NotWarmed, WatchShell

TURN = 300.0
"""Seconds. Each turn measures the node's stopwatch against our clock again."""
SHARED_TURN = 2.0
"""Short, because a node behind a gateway can join or leave the stream only between turns."""
SPACING = 0.5
"""Jobs go through a gate one by one, so that they share few runspaces. This is the most seconds
that one holds up the next."""
LOGON_SPACING = 5.0
"""The same for jobs that carry a password: time enough for one refusal to hold back the rest."""
GATEWAY_PLACES = 2
"""How many jobs go through together, of all the nodes behind a gateway that share an account."""
REJOIN_WITHIN = 10.0
"""Seconds for which a new shell waits for the subscription that was told to move to it."""


class Stream:
    """Has a shell of its own, until it breaks or its last subscription leaves.

    With `for_fixes`, the pool may take that shell for other work. The node's logs are then still
    read there, but not its probes, until a new shell is ready.
    """

    def __init__(
        self, pool: SessionPool, first: Subscription, *, shared: bool, for_fixes: bool
    ) -> None:
        self._pool, self._shared = pool, shared
        self._for_fixes = for_fixes and not shared
        self._lock = threading.Lock()
        self._subscriptions = {first.id: first}
        self._shells: set[WatchShell] = set()
        self._joined = loop.Signal()
        self._closed = False
        first.leave = self._leave
        loop.start(self._run)

    @property
    def subscriptions(self) -> list[Subscription]:
        with self._lock:
            return list(self._subscriptions.values())

    def join(self, subscription: Subscription, *, for_fixes: bool) -> bool:
        with self._lock:
            is_free = not self._subscriptions and for_fixes == self._for_fixes
            if self._closed or not (self._shared or is_free):
                return False
            self._subscriptions[subscription.id] = subscription
            subscription.leave = self._leave
        self._joined.set()
        return True

    def close(self, error: Exception | None = None) -> None:
        """End every subscription with `error`, and delete the shell in the background."""
        with self._lock:
            was_closed, self._closed = self._closed, True
        if not was_closed:
            self._end_subscriptions(error or Interrupted())
            self._joined.set()
            loop.start(self._interrupt)

    def _leave(self, subscription: Subscription) -> None:
        with self._lock:
            if not self._subscriptions.pop(subscription.id, None) or self._subscriptions:
                return
        self.close()

    def _end_subscriptions(self, error: Exception) -> None:
        with self._lock:
            subscriptions, self._subscriptions = self._subscriptions, {}
        for subscription in subscriptions.values():
            subscription.end(error)

    async def _interrupt(self) -> None:
        for shell in self._shells:
            shell.interrupt()

    async def _run(self) -> None:
        try:
            shell = await self._open()
            while True:
                shell = await self._serve(shell)
                # Its jobs hold bookmarks and times that are out of date, so it is made anew.
                self._end_subscriptions(Moved())
                until = time.monotonic() + REJOIN_WITHIN
                while not (self._subscriptions or self._closed or time.monotonic() > until):
                    await self._joined.wait(until - time.monotonic())
        except Exception as error:
            self.close(error.with_traceback(None) if isinstance(error, RemoteError) else error)

    async def _open(self, *, warm_up: bool = True) -> WatchShell:
        shell = WatchShell(self._pool, lambda: self._closed, for_fixes=self._for_fixes)
        self._shells.add(shell)
        try:
            await shell.open(warm_up=warm_up)
        except NotWarmed:
            self._close_shell(shell)
            return await self._open(warm_up=False)
        except Exception:
            self._close_shell(shell)
            raise
        return shell

    def _close_shell(self, shell: WatchShell) -> None:
        self._shells.remove(shell)
        loop.start(shell.close)

    async def _serve(self, shell: WatchShell) -> WatchShell:
        """Returns the next shell, once this one has been handed over."""
        running: dict[int, Subscription] = {}
        opening: asyncio.Task[WatchShell] | None = None
        try:
            while not (opening and opening.done()):
                running = await self._turn(shell, running)
                if shell.handed_over and not opening:
                    opening = asyncio.create_task(self._open())
        except Exception:
            # Its new owner may have closed it, which is no fault of the node's.
            if not shell.handed_over:
                raise
        finally:
            self._close_shell(shell)
        return await (opening or self._open())

    async def _turn(
        self, shell: WatchShell, before: dict[int, Subscription]
    ) -> dict[int, Subscription]:
        for subscription in before.values():
            await subscription.wait_until_dealt_with()
        with self._lock:
            running = dict(self._subscriptions)
        if not running:
            raise Interrupted
        seconds = SHARED_TURN if self._shared else TURN
        await shell.turn(partial(_turn, before, running, seconds), self._deliver)
        return running

    def _deliver(self, id: int, message: Message) -> None:
        if subscription := self._subscriptions.get(id):
            subscription.put(message)


def _turn(
    before: dict[int, Subscription], now: dict[int, Subscription], seconds: float, session: Session
) -> dict[str, Any]:
    return {
        "Add": [_listed(each, session) for id, each in now.items() if id not in before],
        "Drop": [id for id in before if id not in now],
        "Seconds": seconds,
    }


def _listed(subscription: Subscription, session: Session) -> dict[str, Any]:
    gate = {"Name": str(subscription.id), "Spacing": float(SPACING), "Places": 1}
    if hop := subscription.hop:
        places = GATEWAY_PLACES if hop.via else 1
        gate = {"Name": f"as {hop.username}", "Spacing": float(LOGON_SPACING), "Places": places}
    return {
        "Id": subscription.id,
        "Jobs": [
            {
                "Id": id,
                "Steps": [{"Script": loader(), "Request": session.request(x)} for x in job.steps],
                "Timeout": job.timeout,
                "Every": float(job.every),
                "Due": max(job.due - time.monotonic(), 0.0),
                "Conditional": job.conditional,
                "Stateful": job.stateful,
                "Gate": gate,
            }
            for id, job in enumerate(subscription.jobs)
        ],
    }
