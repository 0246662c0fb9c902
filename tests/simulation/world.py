"""One schedule. Its seed decides the site, the faults and what people do, and nothing else does."""

import logging
import random
from functools import partial
from itertools import count

from remediator.simulation import database
from remediator.simulation.clock import START, Clock
from remediator.store import audit, chain
from tests.simulation.checks import Checks
from tests.simulation.faults import Faults
from tests.simulation.machines import Estate
from tests.simulation.people import People
from tests.simulation.process import Injected, Process
from tests.simulation.sites import EVENT_IDS, Files

FAULTS_LAST = 80.0
LOOK_EVERY = 10.0
# Longer than every timeout of the site, one after the other.
SETTLES_WITHIN = 1500.0


class World(logging.Handler):
    def __init__(self, seed, timeline=False):
        super().__init__()
        database.empty()
        self._sqlite = database.sqlite()
        self.timeline, self._told = [] if timeline else None, 0
        self.chance = chance = random.Random(seed)
        self.clock, self._ids, self._units = Clock(), count(1), {}
        self.files = Files(
            unattended=chance.choice(["none", "low", "low", "high"]),
            quorum=chance.choice([1, 1, 2]),
            at_once=chance.choice([1, 3]),
            breaker=chance.random() < 0.1,
            maintenance=chance.random() < 0.1,
        )
        self.offsets = [0.0] * chance.choice([1, 2, 2, 3])
        self.estate, self.checks = Estate(self), Checks(self)
        self.faults = Faults(self)
        on_a_ladder = ("grace", "recheck", "back_off", "verify")
        self.has_stalls = self.faults.awaited_phase in on_a_ladder or chance.random() < 0.15
        self.people = People(self)
        self.processes = [Process(self, seat) for seat in range(len(self.offsets))]
        self._over, self.blocked = False, 0

    def run(self):
        logger = logging.getLogger("remediator")
        logger.addHandler(self)
        logger.propagate = False
        try:
            self.note(f"{len(self.processes)} controllers; {self.files}")
            self._begin_workload()
            self.faults.begin(FAULTS_LAST)
            self.people.begin(FAULTS_LAST)
            self.clock.after(FAULTS_LAST, self.faults.stop)
            self.clock.after(FAULTS_LAST, self._look)
            self.clock.run(lambda _: not self._over)
        finally:
            logger.removeHandler(self)
            logger.propagate = True
        self.checks.at_the_end()
        with self.people.db.read() as tx:
            if fault := chain.verify(audit.search(tx)).fault:
                self.checks.fail("unrecorded", fault)
        return self

    def _begin_workload(self):
        chance, estate, awaited = self.chance, self.estate, self.faults.awaited_phase

        def some_time():
            return chance.uniform(0, 0.7 * FAULTS_LAST)

        if self.has_stalls:
            cure = chance.choice(["flush", "bounce", "cluster.move", "switch", "switch", "nothing"])
            self.clock.after(chance.uniform(0, 5), partial(estate.stall, cure))
            if chance.random() < 0.2:
                self.clock.after(some_time(), partial(estate.stall, None))
            if chance.random() < 0.15:
                self.clock.after(chance.uniform(40, FAULTS_LAST), partial(estate.stall, cure))
        for _ in range(chance.randint(0, 1) if self.has_stalls else chance.randint(1, 2)):
            node, at = chance.choice(["N1", "N1", "N2", "C1", "C2"]), some_time()
            name = chance.choice(["tally", "pair", *(["count"] * 2 if node[0] == "N" else [])])
            for _ in range(chance.choices([1, 2, 6], [0 if awaited == "queue" else 12, 6, 1])[0]):
                log = partial(estate.log, node, EVENT_IDS[name], self.new_id("key"))
                self.clock.after(at + chance.choice([0, 0, 3]), log)
                # One of a pair alone must open nothing, however often it is read.
                if name == "pair" and chance.random() < 0.8:
                    self.clock.after(at + chance.uniform(4, 12), log)
        if awaited == "undo" or chance.random() < 0.2:
            node = chance.choice(["N1", "N2", "C1"])
            self.people.later(some_time() / 2, self.people.run_by_hand, node)

    def _look(self):
        """Once the faults have stopped, until all is over or it has had time enough."""
        checks, since = self.checks, self.clock.now - START - FAULTS_LAST
        if self.estate.cure and not self.sql("SELECT 1 FROM runs WHERE ended_at IS NULL"):
            self.estate.stall(None)
        self.people.tidy_up()
        at_rest = all(each.alive for each in self.processes) and not self.blocked
        finished = at_rest and not (checks.unfinished() or checks.lost_events())
        self._over = finished or since > SETTLES_WITHIN
        self.clock.after(LOOK_EVERY, self._look)

    def start(self, seat):
        self.processes[seat] = Process(self, seat)
        self.note(f"{self.processes[seat].id} starts")

    def new_id(self, letter):
        return f"{letter}-{next(self._ids)}"

    def announce(self, mark):
        if mark == "work":
            for process in self.processes:
                process.daemon.wake()
        else:
            self.note(None)
            self.people.look_for_requests()

    def stir_watchers(self, node):
        for process in self.processes:
            for watch in process.watches:
                if watch.node == node:
                    process.after(0.05, watch.read)

    def sql(self, query, *parameters):
        return self._sqlite.execute(query, parameters).fetchall()

    def unit_of_run(self, id):
        if id not in self._units:
            [(self._units[id],)] = self.sql("SELECT scope FROM runs WHERE id = ?", id)
        return self._units[id]

    def note(self, line):
        """Add to the timeline, after whatever the audit log has gained."""
        if self.timeline is not None:
            query = (
                "SELECT seq, kind, coalesce(run, incident, ''), summary FROM audit WHERE seq > ?"
            )
            new = [] if self._sqlite.in_transaction else self.sql(query, self._told)
            self._told = new[-1][0] if new else self._told
            lines = [*(f"  {kind} {id} {text}" for _, kind, id, text in new), *filter(None, [line])]
            self.timeline += [f"{self.clock.now - START:8.2f} {each}" for each in lines]

    def emit(self, record):
        """The engine survives a fault of its own, but here that counts against it."""
        error = record.exc_info[1] if record.exc_info else None
        if error and not isinstance(error, Injected):
            self.checks.fail("error", logging.Formatter().format(record))
        else:
            self.note(f"  log: {record.getMessage()}")
