"""Follows one node, apart from all the others, so that a dead node delays none of them."""

import logging
import random
import threading
import time
from collections.abc import Callable, Sequence

from remediator.common.background import Supervisor
from remediator.common.light_job import LightJob, Queue
from remediator.detect.rule import Rule
from remediator.model.facts import Fact, Heard, Sample
from remediator.model.secret_stores import waiting_until
from remediator.remote.errors import Interrupted, LogonRefused, Moved, NotTried, RemoteError
from remediator.remote.events import Batch, Bookmarks
from remediator.remote.fleet import Fleet
from remediator.remote.watch import Reading, Watch
from remediator.store.database import Database
from remediator.watch.recorder import Recorder, WatchEnded
from remediator.watch.sampler import Sampler

log = logging.getLogger(__name__)

WAIT = 20.0
"""Seconds after which a node says that it has no news, if a rule needs to know that no event
came. This is just under the time that a node holds one request open."""
WAITS_PER_CALL = 3
"""How many times as long a node may stay quiet otherwise."""
BACKOFF = (0.5, 1, 2, 4, 8, 15, 30)
FAILURES_UNTIL_DOWN = 3
"""One dropped connection is not worth waking anybody for."""


class Watcher:
    """`deliver` gets what is new, once it is stored: samples, or events and then `Heard`."""

    def __init__(
        self,
        node: str,
        rules: Sequence[Rule],
        fleet: Fleet,
        db: Database,
        deliver: Callable[[list[Fact]], None],
        supervisor: Supervisor | None = None,
    ) -> None:
        self.node = node
        self._fleet = fleet
        self._deliver = deliver
        self._rules = rules
        self._wait = WAIT * (1 if any(x.needs_silence for x in rules) else WAITS_PER_CALL)
        self._policy: object = None
        self._for_fixes = False
        self._filters = [each for rule in rules for each in rule.filters]
        self._stopping = threading.Event()
        self._sampler = Sampler(node, rules)
        self._recorder = Recorder(fleet.site.inventory, node, db, self._stopping, rules)
        self._reached: Bookmarks | None = None
        self._watch: Watch | None = None
        self._failures, self._retry_at = 0, 0.0
        self._queue: Queue | None = None
        """Where the next watch waits for its turn, once it is due."""
        self._job = LightJob(
            supervisor or Supervisor(), f"Watching {node}", self._follow, stopping=self._stopping
        )

    def start(self) -> None:
        self._job.start()

    def stop(self, *, wait: bool = True) -> None:
        """To stop many at once, call each without `wait` and then each with it."""
        self._stopping.set()
        if watch := self._watch:
            watch.close()
        self._job.woken.set()
        if wait:
            self._job.join()

    def _follow(self) -> float | None:
        """Handles one piece of news, and returns how long to wait for the next."""
        if (left := self._retry_at - time.monotonic()) > 0:
            return left
        if self._queue:
            self._job.queue, self._queue = self._queue, None
            return 0
        try:
            try:
                # A reload waits for this step, and must not wait for a slow store of secrets.
                with waiting_until(self._stopping):
                    watch = self._open()
                    self._take(watch.next(0))
                    return watch.rest()
            except Interrupted as interruption:
                self._close()
                self._queue = None if isinstance(interruption, Moved) else "first try"
            except RemoteError as error:
                self._close()
                self._failures += 1
                self._handle_failure(error)
        except WatchEnded:
            self._close()
            return None
        except BaseException:
            self._close()
            raise
        return max(self._retry_at - time.monotonic(), 0)

    def _open(self) -> Watch:
        if self._policy is not self._fleet.site.settings.policy:
            self._policy = self._fleet.site.settings.policy
            before, self._for_fixes = self._for_fixes, self._may_be_fixed()
            if self._watch and before != self._for_fixes:
                raise Interrupted
        if self._watch is None:
            self._watch = Watch(
                self._fleet,
                self.node,
                self._filters,
                self._bookmarks(),
                self._sampler.schedule(),
                wait=self._wait,
                wake=self._job.woken.set,
                for_fixes=self._for_fixes,
            )
        # `stop` may have come too early to close it.
        if self._stopping.is_set():
            raise WatchEnded
        return self._watch

    def _bookmarks(self) -> Bookmarks:
        if self._reached is None:
            self._reached = self._recorder.bookmarks()
        return self._reached

    def _close(self) -> None:
        if self._watch:
            self._watch.close()
        self._watch = None

    def _take(self, news: Batch | Reading | None) -> None:
        if isinstance(news, Batch):
            # If this fails, the next watch goes on from the stored bookmarks.
            self._reached = None
            facts: list[Fact] = [*self._recorder.record_batch(news)]
            self._reached, self._failures = news.bookmarks, 0
            if news.heard:
                facts.append(Heard(self.node, news.heard))
            if facts:
                self._deliver(facts)
        elif news:
            self._report(self._sampler.samples_of(news))

    def _may_be_fixed(self) -> bool:
        site = self._fleet.site
        node = site.inventory.find(self.node)
        acts = site.settings.policy.acts
        return node is not None and any(acts(x.playbook.name, [node]) for x in self._rules)

    def _handle_failure(self, error: RemoteError) -> None:
        if self._stopping.is_set():
            return
        log.info("%s did not answer: %s", self.node, error)
        down = self._failures >= FAILURES_UNTIL_DOWN or isinstance(error, LogonRefused)
        if down:
            self._recorder.record_down(str(error), tried=not isinstance(error, NotTried))
        else:
            self._recorder.record_dropped()
        self._report(self._sampler.after_break(str(error), down=down))
        # With jitter, so that nodes lost in one outage are not all retried at the same instant.
        pause = BACKOFF[min(self._failures, len(BACKOFF)) - 1]
        self._retry_at = time.monotonic() + pause * random.uniform(0.5, 1)
        self._queue = "retry" if self._failures > 1 else "first try"

    def _report(self, samples: list[Sample]) -> None:
        if samples and not self._stopping.is_set():
            self._recorder.record_samples(samples)
            self._deliver([*samples])
