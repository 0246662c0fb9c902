"""One controller, from its start to its crash: the real scheduler, monitors and engine."""

from contextlib import contextmanager, suppress
from functools import partial

from sqlalchemy.exc import OperationalError

from remediator.engine.controller import Controller
from remediator.remote.errors import RemoteError
from remediator.remote.events import Batch
from remediator.simulation.daemon import VirtualDaemon
from remediator.simulation.database import MemoryDatabase
from remediator.store import controllers
from remediator.store.database import StoreError
from remediator.watch.recorder import Recorder, WatchEnded
from tests.simulation import sites
from tests.simulation.network import Network, Sending

# The real daemon's rounds are quicker. This is often enough not to be taken for dead.
ROUND = 7.0


class Crash(BaseException):
    """Unwinds a controller from wherever it was killed."""


class Injected(OperationalError):
    def __init__(self, cause):
        super().__init__("", None, OSError(cause))


class FaultyDatabase(MemoryDatabase):
    def __init__(self, process):
        super().__init__(process.now, process.world.new_id, process.world.announce)
        self.process, self.faults = process, process.world.faults

    def read(self):
        self.process.need_database()
        return super().read()

    @contextmanager
    def _transaction(self):
        process, faults = self.process, self.faults
        faults.at_point(process, "before a commit")
        process.need_database()
        faults.need_room()
        with super()._transaction() as tx:
            yield tx
            marks = tx.info["marks"]
            if faults.strikes("failed commit", process):
                raise Injected("the commit failed")
        process.world.checks.committed(process)
        if marks:
            # Others hear of a commit even if its own controller never does.
            process.world.announce("news")
            faults.after_commit()
        faults.at_point(process, "after a commit", likelier=bool(marks))
        if faults.strikes("lost reply to a commit", process):
            raise Injected("the connection was lost")


class Process:
    def __init__(self, world, seat):
        self.world, self.seat, self.id = world, seat, world.new_id("controller")
        self.alive, self.frozen, self.cut_until = True, False, 0.0
        self._held_up, self.watches, self._polled = [], [], None
        self.files = world.files
        self.site, rules = sites.load(self.files)
        self.network, self.db = Network(self), FaultyDatabase(self)
        self.controller = Controller(self.id, self.site, self.db, self.network)
        self.daemon = VirtualDaemon(self.controller, rules, self.after, self._start, self._unwatch)
        self.after(0, self._join)

    def now(self):
        return self.world.clock.now + self.world.offsets[self.seat]

    def after(self, seconds, task):
        self.world.clock.after(seconds, partial(self._do, task))

    def _do(self, task):
        if self.frozen:
            self._held_up.append(task)
        elif self.alive:
            with suppress(Crash):
                task()

    def wait(self, seconds):
        """Block the code that calls this, while the rest of the world goes on."""
        clock = self.world.clock
        until = clock.now + seconds
        clock.after(seconds, lambda: None)
        self.world.blocked += 1
        clock.run(lambda time: time <= until)
        self.world.blocked -= 1
        if not self.alive:
            raise Crash

    def freeze(self, seconds):
        self.frozen = True
        try:
            self.wait(seconds)
        finally:
            self.frozen, held_up, self._held_up = False, self._held_up, []
            # Its threads wake in any order.
            self.world.chance.shuffle(held_up)
            for task in held_up:
                self.after(0, task)

    def crash(self, down_for):
        self.alive = False
        self.world.clock.after(down_for, partial(self.world.start, self.seat))
        raise Crash

    def need_database(self):
        if self.world.clock.now < self.cut_until:
            raise Injected("the database cannot be reached")

    def _join(self):
        try:
            with self.db.write() as tx:
                controllers.forget(tx, everyone=len(self.world.offsets) == 1)
        except StoreError:
            self.after(ROUND, self._join)
        else:
            self._round()

    def _round(self):
        self.after(ROUND * self.world.chance.uniform(0.8, 1.2), self._round)
        scheduler = self.daemon.scheduler
        with suppress(StoreError), self.db.write() as tx:
            controllers.beat(tx, self.id, daemon=True)
        if self.files != self.world.files:
            self.files = self.world.files
            self.site, rules = sites.load(self.files)
            self.world.note(f"{self.id} loads the edit")
            scheduler.load(self.site, rules)
        with suppress(StoreError):
            scheduler.renew_leases()
            self.daemon.engine.take_over()
            watched = {watch.monitor for watch in self.watches}
            for monitor in scheduler.monitors.values():
                if monitor not in watched:
                    self.watches += [Watch(self, monitor, node) for node in monitor.watched]
            scheduler.tick_monitors()
        # The real engine also polls. Here it does so only after a fault, to hide no lost wake-up.
        if (since := (self.world.faults.number, self.daemon.scheduler.share)) != self._polled:
            self._polled = since
            self.daemon.wake()

    def _unwatch(self, monitors):
        self.watches = [watch for watch in self.watches if watch.monitor not in monitors]

    def _start(self, call):
        if call.kind == "apply":
            self.after(0.01, Sending(self, call).begin)
        else:
            unit = self.world.unit_of_run(call.run)
            self.ask(unit, partial(self.controller.make_call, call), partial(self.answer, call))

    def ask(self, unit, make, take):
        """A call that only reads. The network loses its request or its reply."""
        faults = self.world.faults

        def arrive():
            faults.at_point(self, "before a send")
            answer = make()
            faults.at_point(self, "after a send")
            self.after(faults.delay("late reply", unit), partial(take, answer))

        self.after(faults.delay("late request", unit), arrive)

    def answer(self, call, answer):
        faults = self.world.faults
        if faults.strikes("repeated reply", unit=self.world.unit_of_run(call.run)):
            self.after(faults.long_while(), partial(self.daemon.engine.answer, call, answer))
        self.daemon.engine.answer(call, answer)


class Watch:
    """Stands where `watch.watcher.Watcher` does, with the real recorder."""

    def __init__(self, process, monitor, node):
        self.process, self.monitor, self.node = process, monitor, node
        self.recorder = Recorder(
            process.site.inventory, node, monitor.db, self, monitor.rules_of(node)
        )
        self.place, self.busy = None, False
        process.after(0, self.read)
        for rule in monitor.rules:
            for probe in rule.probes:
                process.after(0, partial(self._sample, rule.target, probe))

    @property
    def stopped(self):
        return self not in self.process.watches

    def wait(self, seconds):
        self.process.wait(seconds)
        return self.stopped

    def read(self):
        if not (self.busy or self.stopped):
            self.busy = True
            try:
                self._read()
            except RemoteError:
                self.process.after(ROUND, self.read)
            except WatchEnded:
                return
            self.busy = False

    def _read(self):
        process, world = self.process, self.process.world
        if self.place is None:
            self.place = self.recorder.bookmarks().get("application", 0)
        while new := world.estate.logs[self.node][self.place :]:
            skew = process.network.reach(self.node).clock - process.now()
            process.network.hear(self.node)
            ahead = process.now() - world.clock.now
            events = [x.as_read(self.node, at, ahead) for at, x in enumerate(new, self.place)]
            place = {"application": self.place + len(new)}
            batch = Batch(events, place, computer=self.node, skew=skew)
            stored = self.recorder.record_batch(batch)
            if not world.faults.strikes("repeated reply", unit=self.monitor.unit):
                self.place += len(new)
            self.monitor.deliver(stored)

    def _sample(self, target, probe):
        if self.stopped or not self.process.world.has_stalls:
            return
        if self.process.world.estate.owner == self.node:
            sample = partial(self.process.network.sample, self.node, probe, target=target)
            self.process.ask(target, sample, self._take)
        self.process.after(probe.every, partial(self._sample, target, probe))

    def _take(self, sample):
        repeated = self.process.world.faults.strikes("repeated reply", unit=sample.target)
        with suppress(WatchEnded):
            for _ in range(0 if self.stopped else 1 + repeated):
                self.recorder.record_samples([sample])
                self.monitor.deliver([sample])
