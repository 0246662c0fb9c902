"""The simulated servers, which keep their own count of what was done to them."""

from dataclasses import dataclass
from functools import partial

from remediator.model.facts import Event
from remediator.model.plans import Call, Operation, Plan, Result, Status
from tests.simulation.receipts import Receipts
from tests.simulation.sites import RISKS, UNIT_OF


@dataclass
class Work:
    operation: Operation
    machine: "Machine"
    place: str
    """The machine, the receipt folder and the scripts that it really had."""
    status: Status = Status.RUNNING

    @property
    def unit(self):
        return UNIT_OF[self.machine.name]


@dataclass
class Logged:
    key: str
    id: int
    node: str
    at: float
    written: float
    """By the node's clock."""

    def as_read(self, holder, record, ahead):
        """From the log of `holder`, by a controller whose clock is so far ahead."""
        where = {"computer": self.node, "raw_time": self.written, "record": record}
        return Event(
            holder, "Application", "Sim", self.id, self.at + ahead, params=(self.key,), **where
        )


class Machine:
    def __init__(self, world, name, port):
        self.world, self.name, self.port = world, name, port
        self.receipts, self.up, self.offset = Receipts(), True, 0.0
        self.wording = 0
        """Raised when something on it changes what a plan would say."""

    @property
    def clock(self):
        return self.world.clock.now + self.offset

    def place(self, folder, script):
        return f"{self.name}:{self.port}, receipts in {folder}, {script} scripts"

    def plan(self, call, script_hash, place):
        estate, fields = self.world.estate, {"status": "change", "risk": RISKS[call.action]}
        fields["changes"] = [f"{call.action} {call.parameters}"]
        if call.action == "switch":
            if estate.is_on[UNIT_OF[self.name]] == call.parameters["on"]:
                fields = {"status": "nothing_to_do", "reason": "It is so already."}
            elif not call.parameters["on"]:
                fields["undo"] = [Call(action="switch", parameters={"on": True})]
        elif call.action != "add":
            fields["changes"].append(f"version {self.wording}")
            if estate.owner != self.name:
                fields = {"status": "cannot", "reason": "It is not the owner."}
            elif call.action == "cluster.move":
                fields["data"] = {"to": "C2" if self.name == "C1" else "C1"}
        # An approval does not cover `notes`, so they can carry the truth past the code under test.
        return Plan(host=self.name, call=call, script_hash=script_hash, notes=[place], **fields)

    def receive(self, operation, folder, place, expires, reply):
        """An apply has arrived."""
        name, plan = (folder, operation.id), operation.plan
        mode = "apply" if operation.receipt else "bare"
        answer = self.receipts.request(mode, name, expired=self.clock > expires)
        if answer != "begin":
            return reply(answer)
        fresh = self.plan(plan.call, plan.script_hash, place)
        if (fresh.status, fresh.changes, fresh.data) != (plan.status, plan.changes, plan.data):
            self.receipts.finish(name, Result(status=Status.STALE))
            return reply(Result(status=Status.STALE))
        work, chance = Work(operation, self, place), self.world.chance
        self.world.note(f"{self.name}:{self.port} begins {operation.id}: {plan.changes[0]}")
        self.world.checks.change_begins(work)
        self.world.estate.works.append(work)
        takes = chance.choices([0.3, 4, 30], [12, 7, 1])[0] * chance.uniform(0.5, 1.5)
        return self.world.clock.after(takes, partial(self._finish, work, name, reply))

    def _finish(self, work, name, reply):
        if work.status is not Status.RUNNING:
            return
        chance, plan = self.world.chance, work.operation.plan
        flaky = 0.7 if self.world.faults.awaited_phase == "back_off" else 0.15
        fails = chance.random() < (flaky if plan.call.action == "flush" else 0.03)
        work.status, undo = Status.FAILED if fails else Status.APPLIED, None
        if not fails:
            self.world.estate.take_effect(work)
            if plan.undo and chance.random() < 0.15:
                undo = [Call(action="switch", parameters={"on": True, "unforeseen": True})]
        self.world.note(f"{self.name}:{self.port} ends {work.operation.id}: {work.status}")
        self.receipts.finish(name, result := Result(status=work.status, undo=undo))
        reply(result)

    def reboot(self, seconds):
        self.up = False
        self.receipts.reboot()
        for work in self.world.estate.works:
            if work.machine is self and work.status is Status.RUNNING:
                work.status = Status.LOST
        self.world.clock.after(seconds, lambda: setattr(self, "up", True))


class Estate:
    def __init__(self, world):
        self.world = world
        places = [*((name, 1) for name in UNIT_OF), ("N1", 2)]
        self.machines = {place: Machine(world, *place) for place in places}
        self.logs = {name: [] for name in UNIT_OF}
        self.logged, self.works = [], []
        self.owner = "C1"
        self.is_on = dict.fromkeys(UNIT_OF.values(), True)
        self.cure = None
        """While the cluster is stalled, the action that ends the stall."""

    def log(self, node, id, key):
        """A cluster's nodes each hold a copy of the other's events."""
        now, written = self.world.clock.now, self.machines[node, 1].clock
        self.logged.append(event := Logged(key, id, node, now, written))
        self.world.note(f"{node} logs event {id} for {event.key}")
        for name in UNIT_OF:
            if UNIT_OF[name] == UNIT_OF[node]:
                self.logs[name].append(event)
                self.world.stir_watchers(name)

    def stall(self, cure):
        self.world.note(f"the cluster stalls until: {cure}" if cure else "the stall passes")
        self.cure = cure

    def take_effect(self, work):
        plan = work.operation.plan
        if plan.call.action == "switch":
            self.is_on[work.unit] = plan.call.parameters["on"]
        self.owner = plan.data.get("to", self.owner)
        if work.unit == "mail" and plan.call.action == self.cure:
            self.cure = None
