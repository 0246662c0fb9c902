"""What people do from their terminals, at any moment: vote, pause, cancel, edit and the rest."""

from contextlib import contextmanager, suppress

from remediator.approvals import actors, requests, votes
from remediator.engine import undoing
from remediator.engine.controller import Controller
from remediator.ladder.guards import Pause
from remediator.ladder.spec import Operator
from remediator.ladder.specs import spec_for
from remediator.model.errors import UserError
from remediator.model.plans import Status
from remediator.operator_commands import cancel, retry, settle
from remediator.simulation.database import MemoryDatabase
from remediator.store import pauses, runs
from remediator.store.database import StoreError
from tests.simulation import sites
from tests.simulation.network import Network

AT_TERMINAL = actors.Actor("operator", "terminal")
OPERATOR = Operator(name="operator", waits=True)


class TheirDatabase(MemoryDatabase):
    def __init__(self, world):
        super().__init__(lambda: world.clock.now, world.new_id, world.announce)
        self.faults = world.faults

    @contextmanager
    def _transaction(self):
        self.faults.need_room()
        with super()._transaction() as tx:
            yield tx


class People:
    def __init__(self, world):
        self.world, self.chance, self.faults = world, world.chance, world.faults
        self.db, self._asked = TheirDatabase(world), set()

    @property
    def files(self):
        return self.world.files

    @property
    def site(self):
        return sites.load(self.world.files)[0]

    def begin(self, lasting):
        acts = {"edit": [self.edit], "pause": [self.pause, self.resume], "cancel": [self.cancel]}
        chosen = [act for kind, each in acts.items() if kind in self.faults.kinds for act in each]
        chosen += [x for x in (self.retry, self.undo, self.close) if self.chance.random() < 0.3]
        for act in chosen:
            for _ in range(self.chance.randint(1, 3)):
                self.later(self.chance.uniform(0, lasting), act)

    def later(self, seconds, act, *arguments):
        def attempt():
            with suppress(StoreError, UserError):
                act(*arguments)

        self.world.clock.after(seconds, attempt)

    def look_for_requests(self):
        for (id,) in self.world.sql("SELECT id FROM approvals WHERE state = 'pending'"):
            if id not in self._asked:
                self._asked.add(id)
                unruly = self.faults.on and "vote" in self.faults.kinds
                for name in sites.APPROVERS:
                    delays = [0, 2, 10, 39.5, 45] if unruly else [0.5, 3, 8]
                    choice = self.chance.choices(["approve", "skip", "deny"], [6, unruly, unruly])
                    self.later(self.chance.choice(delays), self.vote, id, name, *choice)

    def vote(self, id, name, choice):
        if self.faults.on:
            self.faults.count("vote")
        with self.db.write() as tx:
            approval = requests.find(tx, id=id)
            votes.cast(tx, self.site, id, actors.Actor(name, "test"), choice)
        self.world.checks.voted(approval, name, choice)

    def edit(self):
        key = self.chance.choice(list(sites.EDITS))
        value = self.chance.choice([x for x in sites.EDITS[key] if x != getattr(self.files, key)])
        self.faults.count("edit")
        self.world.note(f"the files now say {key}: {value}")
        self.world.files = self.files._replace(**{key: value})

    def pause(self):
        reach = self.chance.choice([(None, None), ("N1", None), ("C2", None), (None, "failover")])
        until = self.chance.choice([None, self.world.clock.now + 20])
        self.faults.count("pause")
        with self.db.write() as tx:
            pauses.add(tx, Pause("operator", "a test", *reach, until=until))

    def resume(self):
        with self.db.write() as tx:
            for reach in dict.fromkeys((x.node, x.playbook) for x in pauses.in_force(tx)):
                pauses.lift(tx, "operator", "", *reach)

    def _any(self, query):
        if not (found := self.world.sql(query)):
            raise UserError("There is none.")
        return self.chance.choice(found)[0]

    def vote_again(self):
        id = self._any("SELECT id FROM approvals ORDER BY rowid")
        self.vote(id, self.chance.choice(sites.APPROVERS), self.chance.choice(["approve", "deny"]))

    def cancel(self, id=None):
        id = id or self._any("SELECT id FROM runs WHERE wake_at IS NOT NULL ORDER BY rowid")
        self.faults.count("cancel", run=id)
        cancel.cancel(self.db, AT_TERMINAL, id)

    def close(self):
        id = self._any("SELECT id FROM incidents WHERE closed_at IS NULL ORDER BY rowid")
        cancel.close(self.db, AT_TERMINAL, id, "")

    def retry(self):
        id = self._any("SELECT id FROM incidents WHERE closed_at IS NULL ORDER BY rowid")
        retry.retry(self.db, self.site, AT_TERMINAL, id, "")

    def undo(self):
        id = self._any("SELECT run FROM undos WHERE done_at IS NULL ORDER BY rowid")
        if not cancel.cancel_live(self.db, id, "operator"):
            with self.db.write() as tx:
                undoing.manual_undo(tx, id, OPERATOR, dry_run=False)

    def run_by_hand(self, name):
        site, fields = self.site, {"id": self.world.new_id("r"), "kind": "manual"}
        node = site.inventory.node(name)
        spec = spec_for(site, site.playbook("by-hand"), node, operator=OPERATOR, **fields)
        with self.db.write() as tx:
            runs.create(tx, spec)

    def tidy_up(self):
        """Once the faults have stopped: lift the pauses, and say what the nodes really did."""
        if self.world.sql("SELECT 1 FROM pauses WHERE coalesce(until > ?, 1)", self.now()):
            self.later(0, self.resume)
        unknown = self.world.sql(
            "SELECT operations.id, run FROM operations JOIN runs ON runs.id = run"
            " WHERE settled_at IS NULL AND ended_at < ? ORDER BY operations.rowid",
            self.now() - 20,
        )
        for run, id in {run: id for id, run in unknown}.items():
            self.later(0, self._settle, run, id)

    def _settle(self, run, id):
        done = [work.status for work in self.world.estate.works if work.operation.id == id]
        if Status.RUNNING not in done and (done or self.world.checks.is_too_late(id)):
            controller = Controller("command", self.site, self.db, Network(self))
            settle.settle(controller, AT_TERMINAL, run, applied=bool(done), reason="I looked")

    def now(self):
        return self.world.clock.now
