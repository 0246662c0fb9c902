"""Finds one controller's due runs and calls, and advances each run in a transaction."""

import logging
import threading
from collections.abc import Callable

from remediator.config.site import Site
from remediator.engine import ending, takeover
from remediator.engine.advance import advance
from remediator.engine.controller import Controller
from remediator.engine.run import Run, RunCache
from remediator.model.calls import Answer
from remediator.store import calls, runs
from remediator.store.calls import NodeCall
from remediator.store.database import StoreError, Tx

log = logging.getLogger(__name__)

LONGEST_BACKOFF = 5.0
"""The most seconds between tries while the database cannot be written."""


class Engine:
    """Advances runs. The engine has no thread, and never waits on a node.

    `start` hands a node call to a worker, which passes the result to `answer`. A daemon's `is_mine`
    says which units it has leases on. A command has none, and advances only the run that it took.
    """

    def __init__(
        self,
        controller: Controller,
        start: Callable[[NodeCall], None],
        is_mine: Callable[[str], bool] | None = None,
    ) -> None:
        self._controller, self._db = controller, controller.db
        self._start, self._is_mine = start, is_mine
        self._lock = threading.RLock()
        self._caches: dict[str, RunCache] = {}
        self._started: dict[str, NodeCall] = {}
        self._unstored: dict[str, Answer] = {}
        """Results of applies that could not be stored yet, by call id."""
        self._site: Site = controller.site
        self._backoff = self._failed_at = 0.0

    @property
    def is_applying(self) -> bool:
        with self._lock:
            return any(call.kind == "apply" for call in self._started.values())

    def tick(self) -> float:
        """Do what is due, and return when more will be."""
        now = self._db.now()
        if self._failed_at <= now < self._failed_at + self._backoff:
            return self._failed_at + self._backoff
        try:
            return self._tick(now)
        except StoreError as error:
            self._back_off("Every run", error)
            return now + self._backoff

    def _tick(self, now: float) -> float:
        me, site = self._controller.id, self._controller.site
        if site is not self._site:
            with self._db.write() as tx:
                runs.wake_all(tx, executor=me)
            self._site = site
        with self._lock, self._db.read() as tx:
            waiting = calls.soonest(tx, me, but=self._started, most=len(self._started) + 50)
            timers = [timer for timer in runs.timers(tx, me) if self._may_advance(timer)]
        for call in waiting:
            if call.due_at <= now and call.kind == "apply":
                # The transaction that recorded this apply, or its result, seemed to fail. The
                # apply may have been sent already, so it is never sent from here.
                self._advance(call.run, call, self._unstored.get(call.id))
            elif call.due_at <= now and not self._controller.stopping.is_set():
                self._started[call.id] = call
                self._start(call)
        for timer in timers:
            if timer.wake_at <= now:
                self._advance(timer.id, takes_epoch=None if timer.executor else 0)
        times = [*(x.due_at for x in waiting), *(x.wake_at for x in timers)]
        # Only so many are read at once, so after a full page there may be more that are due.
        later = [time for time in times if time > now or len(times) >= 50]
        return min(later, default=runs.NO_TIMER)

    def _may_advance(self, timer: runs.DueRun) -> bool:
        if self._is_mine is None:
            return timer.in_command and timer.executor is not None
        return timer.executor is not None or (self._is_mine(timer.unit) and not timer.in_command)

    def take(self, id: str, epoch: int = 0) -> None:
        """Claim a run and advance it, unless another controller has claimed it since `epoch`."""
        self._advance(id, takes_epoch=epoch)

    def take_over(self) -> None:
        """Take the runs on this daemon's units that no live controller is carrying out."""
        assert self._is_mine
        for run in takeover.unattended(self._db, self._controller.id, self._is_mine):
            self.take(run.id, run.epoch)

    def answer(self, call: NodeCall, answer: Answer | Exception) -> None:
        with self._lock:
            try:
                self._advance(call.run, call, answer)
            finally:
                self._started.pop(call.id, None)

    def _advance(
        self,
        id: str,
        call: NodeCall | None = None,
        answer: Answer | Exception | None = None,
        *,
        takes_epoch: int | None = None,
    ) -> None:
        with self._lock:
            is_result = call is not None and call.kind == "apply"
            if self._controller.stopping.is_set() and not is_result:
                return
            try:
                if isinstance(answer, Exception):
                    raise answer
                with self._db.write() as tx:
                    run = self._open(tx, id, call, takes_epoch)
                    if run:
                        advance(run, call, answer)
            except Exception as error:  # Keep other runs going, and retry this one after a backoff.
                self._caches.pop(id, None)
                if call and is_result and answer and not isinstance(answer, Exception):
                    self._unstored[call.id] = answer
                self._note_failure(id, error, takes_epoch)
                return
            self._backoff = 0
            if call:
                self._unstored.pop(call.id, None)
            if run is None or not (run.waiting_for or run.calls):
                self._caches.pop(id, None)
            if run:
                self._send(run)

    def _open(self, tx: Tx, id: str, call: NodeCall | None, takes_epoch: int | None) -> Run | None:
        """Load a run, or return None if it is not this controller's to advance.

        This is the fence that stops a controller which froze and was replaced from writing.
        """
        me, site, row = self._controller.id, self._controller.site, runs.progress(tx, id)
        if takes_epoch == row.epoch:
            if takeover.has_timed_out(runs.get(tx, id), self._db.now()):
                takeover.end_abandoned(tx)
                return None
            row, spec = takeover.claim(tx, site, row, me, in_command=self._is_mine is None)
            self._caches[id] = RunCache(spec)
        elif row.executor != me or (call and call.epoch != row.epoch):
            return None
        if id not in self._caches:
            self._caches[id] = RunCache(runs.spec_of(tx, id))
        return Run(tx, site, row, self._caches[id])

    def _send(self, run: Run) -> None:
        """Start the calls that a commit has just made due, and have `tick` look at the rest."""
        stopping, timed = self._controller.stopping.is_set(), run.wake_at is not None
        for call in run.new_calls:
            if call.due_at <= run.now and (call.kind == "apply" or not stopping):
                self._started[call.id] = call
                self._start(call)
            else:
                timed = True
        if timed:
            self._db.announce("work")

    def _note_failure(self, id: str, error: Exception, takes_epoch: int | None) -> None:
        try:
            with self._db.write() as tx:
                run = runs.get(tx, id)
                if run.executor == self._controller.id or run.epoch == takes_epoch:
                    ending.note_failure(tx, run, error)
        except Exception as second:
            self._back_off(id, second)
        else:
            level = logging.WARNING if isinstance(error, StoreError) else logging.ERROR
            log.log(level, "%s could not be advanced", id, exc_info=error)

    def _back_off(self, subject: str, error: Exception) -> None:
        log.warning("%s waits for the database: %s", subject, getattr(error, "orig", error))
        self._failed_at = self._db.now()
        self._backoff = min(2 * self._backoff or 0.25, LONGEST_BACKOFF)
        self._db.announce("work")
