"""The daemon: takes its locks, starts its jobs, watches its share of the fleet, stops cleanly."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path

from remediator.common.background import Job, Supervisor
from remediator.common.threads import in_background
from remediator.config.load import load_site
from remediator.daemon import gc_tuning
from remediator.daemon.health import Health
from remediator.daemon.heartbeat import Heartbeat
from remediator.daemon.periodic import repeating
from remediator.daemon.pruner import Pruner
from remediator.daemon.reloader import Reloader
from remediator.engine.controller import POLL, Controller
from remediator.engine.engine import LONGEST_BACKOFF, Engine
from remediator.engine.shell_records import StoredShells
from remediator.engine.warm_up import warm_up
from remediator.engine.workers import Workers
from remediator.model.errors import UserError
from remediator.notify import syslog
from remediator.notify.dispatcher import Dispatcher
from remediator.remote.fleet import Fleet
from remediator.report.schedule import mail_those_due
from remediator.store import audit, pauses, saved_pauses, site_loads
from remediator.store.connect import connect
from remediator.store.database import StoreError
from remediator.store.liveness import RUNNING, controller_id, heartbeating, state_lock
from remediator.watch.monitor import Monitor
from remediator.watch.scheduler import Scheduler, rules_by_unit
from remediator.watch.watcher import Watcher

log = logging.getLogger(__name__)

RENEW_EVERY = 1.0
STARTS_PER_ROUND = 200
"""How many units get their watchers in one round, which must stay short."""


class Daemon:
    def __init__(self, config: Path, fleet: Fleet | None = None) -> None:
        site = load_site(config)
        rules = rules_by_unit(site)
        me, db, supervisor = controller_id(), connect(site.settings), Supervisor()
        self._reloader = Reloader(config, site, db, me)
        self._shells = StoredShells(db, me, supervisor)
        self.fleet = fleet or Fleet(site, self._shells)
        self.fleet.update(site)
        self.controller = Controller.of_fleet(me, site, db, self.fleet, supervisor)
        self._scheduler = Scheduler(self.controller, rules, self._stop_watchers, in_background)
        self.ready = threading.Event()
        self._db = self.controller.db
        self._heartbeat = Heartbeat(self.controller)
        self._stop_asked = False
        self._watchers: dict[Monitor, list[Watcher]] = {}
        self._renew_at = 0.0

    def stop(self) -> None:
        """Safe in a signal handler, as is `reload`."""
        self._stop_asked = True

    def reload(self) -> None:
        self._reloader.ask()

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Run the daemon on another thread for the duration of the block."""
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
            me, supervisor = self.controller.id, self.controller.supervisor

            def repeat(name: str, task: Callable[[threading.Event], None]) -> None:
                stack.enter_context(repeating(supervisor, name, task))

            beat = stack.enter_context(
                heartbeating(self._db, me, daemon=True, supervisor=supervisor)
            )
            stack.enter_context(Health(self.controller, beat))
            saved_pauses.keep_spares(self._db.folder)
            repeat("Storing saved pauses", self._store_pauses)
            collector = stack.enter_context(gc_tuning.own_collector())
            repeat("Collecting garbage", lambda _: collector.collect_if_due())
            dispatcher = Dispatcher(self._db, lambda: self.controller.site, supervisor)
            dispatcher.start()
            stack.callback(dispatcher.stop)
            repeat("Forwarding to syslog", self._forward)
            stack.enter_context(self._shells)
            stack.callback(self.fleet.close)
            stack.callback(self._record, "daemon.stopped", f"{self.controller.id} has stopped")
            engine = stack.enter_context(Workers(self.controller, self._scheduler.is_mine))
            pruner = Pruner(self.controller, self._scheduler.is_leader)
            repeat("Pruning", pruner.prune_if_due)
            repeat("Mailing reports", self._mail_reports)
            repeat("Calling the heartbeat URL", self._heartbeat.call_if_due)
            stack.callback(lambda: self._stop_watchers(list(self._watchers)))
            stack.callback(self._record, "daemon.stopping", "Stopping, once each apply has ended")
            stack.callback(self.controller.stopping.set)
            self._record("daemon.started", f"{self.controller.id} has started")
            with self._db.write() as tx:
                site_loads.record_load(tx, self.controller.site)
            warm_up(self._db, self.controller.site)
            repeat("Loading edits", self._reloader.load_if_edited)
            repeat("Reading imports", self._reloader.refresh_imports)
            name, step = "Looking for incidents", partial(self._round, engine)
            rounds = Job(supervisor, name, step, vital=True, longest_wait=LONGEST_BACKOFF)
            stack.callback(rounds.start().stop)
            while not self._stop_asked:
                time.sleep(POLL / 2)

    def _take_locks(self, stack: ExitStack) -> bool:
        if not stack.enter_context(state_lock(self._db, "daemon")):
            raise UserError(
                f"Another daemon is using the state in {self._db.folder}."
                " Several controllers need PostgreSQL: see `database` in the settings."
            )
        logged = False
        while not self._stop_asked:
            with ExitStack() as attempt:
                locks = (state_lock(self._db, name) for name in ("executor", RUNNING))
                if all(attempt.enter_context(lock) for lock in locks):
                    stack.push(attempt.pop_all())
                    return True
            if not logged:
                log.info("Waiting for a manual run to finish.")
                logged = True
            time.sleep(POLL)
        return False

    def _round(self, engine: Engine) -> float:
        if loaded := self._reloader.take():
            self.fleet.update(loaded[0])
            self._scheduler.load(*loaded)
            self._renew_at = 0.0
        if time.monotonic() >= self._renew_at:
            self._scheduler.renew_leases()
            engine.take_over()
            self._renew_at = time.monotonic() + RENEW_EVERY
        self._start_some_watchers()
        self._scheduler.tick_monitors()
        self.ready.set()
        self._heartbeat.round_ended()
        # Commits do not wake this loop: a round for each audit record would slow the run that wrote
        # it.
        return POLL

    def _store_pauses(self, _: threading.Event) -> None:
        pauses.store_saved(self._db)
        saved_pauses.keep_spares(self._db.folder)

    def _mail_reports(self, stopping: threading.Event) -> None:
        if not stopping.is_set():
            mail_those_due(self._db, self.controller.site)

    def _forward(self, _: threading.Event) -> None:
        syslog.forward(self._db, self.controller.site.settings.audit.syslog)

    def _start_some_watchers(self) -> None:
        if len(self._watchers) == len(self._scheduler.monitors):
            return
        unwatched = (x for x in self._scheduler.monitors.values() if x not in self._watchers)
        for monitor in list(islice(unwatched, STARTS_PER_ROUND)):
            rest = (self.fleet, monitor.db, monitor.deliver, self.controller.supervisor)
            watchers = [Watcher(x, monitor.rules_of(x), *rest) for x in monitor.watched]
            for watcher in watchers:
                watcher.start()
            self._watchers[monitor] = watchers

    def _stop_watchers(self, monitors: Iterable[Monitor]) -> None:
        leaving = [watcher for each in monitors for watcher in self._watchers.pop(each, ())]
        for wait in (False, True):
            for watcher in leaving:
                watcher.stop(wait=wait)

    def _record(self, kind: str, summary: str) -> None:
        with suppress(StoreError), self._db.write() as tx:
            audit.append(tx, kind, summary)
