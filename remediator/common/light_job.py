"""A job that has a thread only while it takes a step, for the daemon needs one for each node."""

import asyncio
import threading
import time
from typing import Literal, Self, get_args

from remediator.common import loop
from remediator.common.background import Job, Supervisor, Work
from remediator.common.pacing import take_turn
from remediator.common.threads import in_background

PLACES = 32
"""How many steps run at once. Every further busy thread would slow the engine's threads down."""
BLOCKED = 1.0
"""Seconds after which a step gives up its place, so that a few that hang hold up no others."""

OPENINGS = 48
"""How many jobs of one queue may wait for their first news. Whatever is slow, be it the machine,
the database or the logons, more are then let in only as fast as it gets through them."""
SLOW_OPENING = 5.0
"""Seconds after which such a job gives up its place."""

Queue = Literal["first try", "retry"]
"""Apart, so that the retries of dead nodes do not hold up the others."""

_places = asyncio.Semaphore(PLACES)
_openings = {queue: asyncio.Semaphore(OPENINGS) for queue in get_args(Queue)}


class LightJob(Job):
    """Its supervisor knows of it only while it fails."""

    def __init__(
        self, supervisor: Supervisor, name: str, step: Work, *, stopping: threading.Event
    ) -> None:
        super().__init__(supervisor, name, step, stopping=stopping)
        self.queue: Queue | None = "first try"
        """Where the next step waits for its turn, if it opens something that will wake the job."""
        self.woken = loop.Signal()
        """Setting it ends the pause after a step that succeeded."""
        self._stepping = threading.Lock()
        self._alive = False

    def start(self) -> Self:
        loop.start(self._repeat)
        return self

    def join(self, timeout: float | None = None) -> None:
        """Once `stopping` is set, wait for the step under way. No other begins."""
        self.woken.set()
        if self._stepping.acquire(timeout=-1 if timeout is None else timeout):
            self._stepping.release()
        self._supervisor.jobs.discard(self)

    @property
    def is_alive(self) -> bool:
        return self._alive

    async def _repeat(self) -> None:
        self._alive = True
        while not self.stopping.is_set():
            pause = await (self._open(self.queue) if self.queue else self._in_a_place())
            if pause is None:
                break
            if self.error:
                self._supervisor.jobs.add(self)
                await self._back_off(pause)
            else:
                self._supervisor.jobs.discard(self)
                await self.woken.wait(pause)
        self._supervisor.jobs.discard(self)
        self._alive = False
        del self._step  # Its owner holds this job, and only a full collection frees an old cycle.

    async def _open(self, queue: Queue) -> float | None:
        async with _openings[queue]:
            await take_turn(lambda: not self.stopping.is_set())
            self.queue = None
            pause = await self._in_a_place()
            if pause is None or self.error:
                return pause
            await self.woken.wait(min(pause, SLOW_OPENING))
        return 0

    async def _back_off(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0 and not self.stopping.is_set():
            await self.woken.wait(left)

    async def _in_a_place(self) -> float | None:
        async with _places:
            try:
                step = asyncio.wrap_future(in_background(self._attempt_unless_stopped))
            except RuntimeError as error:  # The system has no thread to spare.
                self._began = time.monotonic()
                self._record_failure(error)
                return self._backoff
            await asyncio.wait([step], timeout=BLOCKED)
        return await step

    def _attempt_unless_stopped(self) -> float | None:
        with self._stepping:
            return None if self.stopping.is_set() else self._attempt()
