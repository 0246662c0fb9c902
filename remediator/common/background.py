"""Runs each long-lived thread as a job, which is retried when it fails and reports its health."""

import logging
import math
import threading
import time
from collections.abc import Callable
from typing import Self

from sqlalchemy.exc import DBAPIError

from remediator.model.errors import UserError
from remediator.model.text import one_line

log = logging.getLogger(__name__)

FIRST_WAIT, LONGEST_WAIT = 0.5, 30.0
KEEPS_FAILING = 10.0
"""Seconds of nothing but failures after which a job is reported as failing."""
STUCK = 60.0
"""Seconds after which a step of a vital job counts as stuck."""
STEADY = 30.0
"""Seconds after which a `lasting` step that is still running counts as working."""
GIVE_WAY = 0.05
"""Seconds in which a run gets from its incident to sending its first change."""

Work = Callable[[], float | None]
"""Returns how long to wait before the next step, or None when the job is done."""


class Supervisor:
    """Tracks the running jobs of one controller."""

    def __init__(self) -> None:
        self.jobs: set[Job] = set()

    def failing(self, since: float = -math.inf) -> dict[str, str]:
        """What is wrong, by job name, with each job that is stuck or kept failing after `since`."""
        return {job.name: why for job in self.jobs.copy() if (why := job.trouble(since))}

    def vital_trouble(self) -> list[str]:
        """The vital jobs that are stuck, or whose last step failed."""
        return sorted(x.name for x in self.jobs.copy() if x.vital and (x.error or x.trouble()))


class Job:
    def __init__(
        self,
        supervisor: Supervisor,
        name: str,
        step: Work,
        *,
        stopping: threading.Event | None = None,
        wait: Callable[[float], object] | None = None,
        last: Callable[[], object] | None = None,
        vital: bool = False,
        lasting: bool = False,
        gives_way: bool = False,
        longest_wait: float = LONGEST_WAIT,
    ) -> None:
        """Call `step` repeatedly on a new thread, and back off when it raises.

        `wait` sleeps between successful steps. `last` is tried once after `stopping` is set. A
        `vital` job is one that the daemon cannot work without. A `lasting` step, such as a
        listener, normally runs until the job is stopped. A job that `gives_way` rests a little
        after each `wait`, so that it does not slow down the run whose commit woke it.
        """
        self.name, self.vital = name, vital
        self.stopping = stopping or threading.Event()
        self.error: str | None = None
        """Why the last step failed. The text never contains a secret."""
        self.failed_at = -math.inf
        self._supervisor, self._step, self._last = supervisor, step, last
        self._wait = wait or self.stopping.wait
        self._lasting, self._longest_wait = lasting, longest_wait
        self._gives_way = gives_way
        self._failing_since = self._began = math.inf
        self._backoff = 0.0
        self._thread: threading.Thread | None = None

    def start(self) -> Self:
        self._thread = threading.Thread(target=self._run, name=self.name, daemon=True)
        self._thread.start()
        return self

    def stop(self, timeout: float | None = None) -> None:
        self.stopping.set()
        self.join(timeout)

    def join(self, timeout: float | None = None) -> None:
        if self._thread and self.is_alive:
            self._thread.join(timeout)

    @property
    def is_alive(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    @property
    def trying_since(self) -> float:
        """When the job began the work that has not succeeded yet. Infinite if there is none."""
        # Read in this order, because a failure sets `_failing_since` before it clears `_began`.
        return min(self._began, self._failing_since)

    def trouble(self, since: float = -math.inf) -> str | None:
        now = time.monotonic()
        if not self.is_alive and self in self._supervisor.jobs:
            return "its thread has ended"
        if self.vital and now - max(self._began, since) > STUCK:
            return "it is stuck"
        if self._is_steady or self.failed_at - max(self._failing_since, since) < KEEPS_FAILING:
            return None
        return self.error

    @property
    def _is_steady(self) -> bool:
        return self._lasting and time.monotonic() - self._began > STEADY

    def _run(self) -> None:
        self._supervisor.jobs.add(self)
        while not self.stopping.is_set():
            pause = self._attempt()
            if pause is None:
                break
            if self.error:
                self.stopping.wait(pause)
            elif not self.stopping.is_set():
                self._wait(pause)
                if self._gives_way:
                    self.stopping.wait(GIVE_WAY)
        else:
            self._finish()
        self._supervisor.jobs.discard(self)

    def _attempt(self) -> float | None:
        """Take one step. If it fails, `error` is set and the pause is the backoff."""
        self._began = time.monotonic()
        try:
            pause = self._step()
        except BaseException as error:  # A library may even call sys.exit.
            self._record_failure(error)
            return self._backoff
        if self.error:
            log.info("%s works again.", self.name)
        self._forget_failures()
        self._began = math.inf
        return pause

    def _finish(self) -> None:
        try:
            if self._last:
                self._last()
        except Exception as error:
            self._record_failure(error)

    def _forget_failures(self) -> None:
        self.error, self._failing_since, self._backoff = None, math.inf, 0

    def _record_failure(self, error: BaseException) -> None:
        if self._is_steady:
            self._forget_failures()
        self.failed_at, before = time.monotonic(), self.error
        began = self.failed_at if self._lasting else self._began
        self._failing_since, self._began = min(self._failing_since, began), math.inf
        self._backoff = min(2 * self._backoff or FIRST_WAIT, self._longest_wait)
        self.error = _describe(error)
        if self.error == before:
            log.debug("%s failed again: %s", self.name, self.error)
        elif isinstance(error, DBAPIError | UserError):
            log.warning("%s is held up, and will be tried again: %s", self.name, self.error)
        else:
            log.error("%s broke, and will be started again.", self.name, exc_info=error)


def _describe(error: BaseException) -> str:
    """Describe an error. Only its type is given if its text might quote a URL or a token."""
    if isinstance(error, DBAPIError | UserError):
        return one_line(str(getattr(error, "orig", error)), 300).rstrip(".")
    return type(error).__name__
