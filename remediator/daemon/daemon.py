"""The daemon's life: take the locks, share out the fleet, do the rounds, and stop cleanly."""

import logging
import math
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path

from remediator.approvals.courier import Courier
from remediator.config.load import load_site
from remediator.daemon import interpreter, reload, syslog
from remediator.daemon.heartbeat import Heartbeat
from remediator.daemon.monitor import Monitor
from remediator.daemon.pruner import Pruner
from remediator.daemon.scheduler import Scheduler, rules_by_scope
from remediator.daemon.upkeep import repeating
from remediator.engine.controller import POLL, Controller
from remediator.engine.engine import Engine
from remediator.engine.presence import controller_id, present, state_lock
from remediator.engine.workers import Workers
from remediator.model.errors import UserError
from remediator.remote.fleet import Fleet
from remediator.store import audit
from remediator.store.database import Database, StoreError
from remediator.watch.watcher import Watcher

log = logging.getLogger(__name__)

RENEW_EVERY = 1.0
# A large fleet begun all at once would choke the controller, and then answer in waves for ever.
STARTS_A_ROUND = 4
# Past this share of a core only one is begun, since a busy interpreter holds up every transaction.
BUSY = 0.5


class Daemon:
    def __init__(self, config: Path, fleet: Fleet | None = None) -> None:
        self._config = config
        site = load_site(config)
        self._stamp = reload.stamp(config, site)
        rules = rules_by_scope(site)
        self.fleet = fleet or Fleet(site)
        self.fleet.update(site)
        self.controller = Controller(controller_id(), site, Database(site.settings), self.fleet)
        self._scheduler = Scheduler(self.controller, rules, self._stop_watchers)
        self.ready = threading.Event()
        self._db = self.controller.db
        self._heartbeat = Heartbeat(self.controller)
        self._stop_asked = False
        self._reload_asked = False
        self._watchers: dict[Monitor, list[Watcher]] = {}
        self._cpu = math.inf

    def stop(self) -> None:
        """Safe in a signal handler, as is `reload`."""
        self._stop_asked = True

    def reload(self) -> None:
        self._reload_asked = True

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Run on a thread of its own for as long as the block does."""
        with ThreadPoolExecutor(1, "daemon") as thread:
            running = thread.submit(self.run)
            try:
                while not self.ready.wait(POLL) and not running.done():
                    pass
                if running.done():
                    running.result()
                yield
            finally:
                self.stop()
                running.result()

    def run(self) -> None:
        with ExitStack() as stack:
            stack.callback(self._db.close)
            if not self._take_locks(stack):
                return
            stack.enter_context(present(self._db, self.controller.id, daemon=True))
            collector = stack.enter_context(interpreter.own_collector())
            stack.enter_context(
                repeating("Collecting garbage", lambda _: collector.collect_if_due())
            )
            courier = Courier(self._db, lambda: self.controller.site)
            courier.start()
            stack.callback(courier.stop)
            stack.enter_context(repeating("Forwarding to syslog", self._forward))
            stack.callback(self.fleet.close)
            stack.callback(self._record, "daemon.stopped", f"{self.controller.id} has stopped")
            engine = stack.enter_context(Workers(self.controller, self._scheduler.is_mine))
            pruner = Pruner(self.controller, self._scheduler.has_the_strays)
            stack.enter_context(repeating("Pruning", pruner.prune_if_due))
            stack.enter_context(repeating("The heartbeat", self._heartbeat.call_if_due))
            stack.callback(lambda: self._stop_watchers(list(self._watchers)))
            stack.callback(self._record, "daemon.stopping", "Stopping, once each apply has ended")
            stack.callback(self.controller.stopping.set)
            self._record("daemon.started", f"{self.controller.id} has started")
            with self._db.write() as tx:
                reload.record_load(tx, self.controller.site)
            self._do_rounds(engine)

    def _take_locks(self, stack: ExitStack) -> bool:
        if not stack.enter_context(state_lock(self._db, "daemon")):
            raise UserError(
                f"Another daemon is using the state in {self._db.folder}."
                " Several controllers need PostgreSQL: see `database` in the settings."
            )
        said = False
        while not self._stop_asked:
            with ExitStack() as attempt:
                if attempt.enter_context(state_lock(self._db, "executor")):
                    stack.push(attempt.pop_all())
                    return True
            if not said:
                log.info("Waiting for a manual run to finish.")
                said = True
            time.sleep(POLL)
        return False

    def _do_rounds(self, engine: Engine) -> None:
        renew_at = 0.0
        while not self._stop_asked:
            try:
                if time.monotonic() >= renew_at:
                    self._reload_if_changed()
                    self._scheduler.renew_leases()
                    engine.take_over()
                    renew_at = time.monotonic() + RENEW_EVERY
                self._start_some_watchers()
                self._scheduler.tick_monitors()
                self.ready.set()
                self._heartbeat.round_ended()
                # Not woken by news: a round for each audit record would slow the run that wrote it.
                time.sleep(POLL)
            except StoreError as error:
                log.warning("Nothing is changed until the database is back: %s", error.orig)
                time.sleep(RENEW_EVERY)
            except Exception:  # One bad round must not end the watch over the whole fleet.
                log.exception("A round of the daemon broke")
                time.sleep(RENEW_EVERY)

    def _forward(self, _: threading.Event) -> None:
        syslog.forward(self._db, self.controller.site.settings.audit.syslog)

    def _start_some_watchers(self) -> None:
        before, self._cpu = self._cpu, time.process_time()
        count = 1 if self._cpu - before > BUSY * POLL else STARTS_A_ROUND
        unwatched = (x for x in self._scheduler.monitors.values() if x not in self._watchers)
        for monitor in list(islice(unwatched, count)):
            self._watchers[monitor] = [
                Watcher(node, monitor.rules_of(node), self.fleet, monitor.db, monitor.deliver)
                for node in monitor.nodes
            ]
            for watcher in self._watchers[monitor]:
                watcher.start()
            interpreter.size_for(len(self._scheduler.monitors))

    def _stop_watchers(self, monitors: Iterable[Monitor]) -> None:
        leaving = [watcher for each in monitors for watcher in self._watchers.pop(each, ())]
        for wait in (False, True):
            for watcher in leaving:
                watcher.stop(wait=wait)

    def _reload_if_changed(self) -> None:
        running = self.controller.site
        stamp = reload.stamp(self._config, running)
        if stamp == self._stamp and not self._reload_asked:
            return
        # An editor may be part way through saving: load what has stood for a whole round.
        if stamp != self._stamp:
            self._stamp, self._reload_asked = stamp, True
            return
        try:
            site = load_site(self._config)
            reload.refuse_what_needs_a_restart(running, site)
            rules = rules_by_scope(site)
        except UserError as error:
            with self._db.write() as tx:
                reload.record_refusal(tx, error)
        else:
            with self._db.write() as tx:
                reload.record_load(tx, site)
            self.fleet.update(site)
            self._scheduler.load(site, rules)
        self._reload_asked = False

    def _record(self, kind: str, summary: str) -> None:
        with suppress(StoreError), self._db.write() as tx:
            audit.append(tx, kind, summary)
