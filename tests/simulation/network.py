"""One controller's way to the simulated servers. It stands where `remote.fleet.Fleet` does."""

from functools import partial

from remediator.model.facts import Sample
from remediator.model.plans import Result, Status
from remediator.remote.errors import NotSent, RemoteError, Unknown
from tests.simulation.sites import UNIT_OF

ASK_EVERY = 3.0
MOST_SENDS = 3


class Network:
    def __init__(self, process):
        self.process, self.world = process, process.world
        self.cut_until = dict.fromkeys(UNIT_OF, 0.0)

    def reach(self, name, port=None):
        node = self.process.site.inventory.find(name)
        if node is None:
            raise NotSent(f"The inventory has no node {name}.")
        machine = self.world.estate.machines[name, port or node.port]
        if not machine.up or self.world.clock.now < self.cut_until[name]:
            raise NotSent(f"{name} does not answer.", transient=True)
        if self.world.faults.strikes("lost request", unit=UNIT_OF[name]):
            raise NotSent(f"{name} opened no session.", transient=True)
        return machine

    def hear(self, name):
        """The node has done what it was asked, and its reply may be lost."""
        if self.world.faults.strikes("lost reply", unit=UNIT_OF[name]):
            raise Unknown(f"{name} did not answer.", transient=True)

    def owner(self, target):
        if target != "mail":
            return target
        for member in ("C1", "C2"):
            try:
                self.reach(member)
            except RemoteError:
                continue
            return self.world.estate.owner
        raise NotSent("No member of the cluster names its owner.")

    def plan(self, node, call):
        machine, site, files = self.reach(node), self.process.site, self.process.files
        place = files.place(node)
        plan = machine.plan(call, site.catalogue.actions[call.action].script_hash, place)
        self.hear(node)
        return site.bound(plan)

    def sample(self, node, probe, *, target):
        read = partial(Sample, target, node, probe.key, self.process.now())
        try:
            machine = self.reach(node)
            self.hear(node)
        except RemoteError as error:
            return read(None, str(error))
        return read(float(machine.read(probe.name)))

    def diagnose(self, request, *, stop):
        self.world.checks.steps.read_begins(request.id)
        try:
            result = self.reach(request.plan.host).diagnose()
            self.hear(request.plan.host)
        except RemoteError as error:
            return Result(status=Status.FAILED, summary=str(error))
        return result

    def inquire(self, operation):
        return self.ask(operation, "void")

    def ask(self, operation, mode):
        plan = operation.plan
        then = plan.binding.destinations.get(plan.host)
        folder = then.receipt_dir if then else self.process.files.receipt_dir
        try:
            if not operation.receipt:
                raise Unknown("It was sent without a receipt.")
            machine = self.reach(plan.host, then and then.port)
            result = machine.receipts.request(mode, (folder, operation.id))
            self.hear(plan.host)
        except RemoteError as error:
            return Result(status=Status.UNKNOWN, summary=str(error))
        if result and result.status is Status.NO_RECEIPT:
            return Result(status=Status.UNKNOWN)
        return result


class Sending:
    """An apply on its way. As in `remote.operation`, it is sent again while it is unclaimed."""

    def __init__(self, process, call):
        self.process, self.world, self.call = process, process.world, call
        self.operation, self.plan = call.request.operation, call.request.operation.plan
        self.deadline = self.world.clock.now + call.request.timeout
        self.sends, self.over = 0, False

    def begin(self):
        process, plan = self.process, self.plan
        if plan.binding != process.site.binding(plan):
            return self._end(Result(status=Status.STALE))
        try:
            if process.controller.should_stop_waiting(self.call):
                raise NotSent("Nobody is waiting for it.")
            self.machine = process.network.reach(plan.host)
        except RemoteError as error:
            return self._end(Result(status=Status.NOT_SENT, summary=str(error)))
        self.folder = process.files.receipt_dir
        self.place = process.files.place(plan.host)
        self._send()
        return process.after(ASK_EVERY, self._follow)

    def _send(self):
        faults, unit = self.world.faults, UNIT_OF[self.plan.host]
        expires = self.operation.expires_at + self.machine.clock - self.process.now()
        faults.at_point(self.process, "before a send")
        self.sends += 1
        arrive = partial(self._arrive, expires)
        if not faults.strikes("lost request", unit=unit):
            self.world.clock.after(faults.delay("late request", unit), arrive)
        faults.at_point(self.process, "after a send")

    def _arrive(self, expires):
        if self.machine.up:
            self.machine.receive(self.operation, self.folder, self.place, expires, self._reply)

    def _reply(self, result):
        faults, unit = self.world.faults, UNIT_OF[self.plan.host]
        cut = self.world.clock.now < self.process.network.cut_until[self.plan.host]
        ends_it = result.status not in (Status.RUNNING, Status.UNKNOWN)
        if ends_it and not cut and not faults.strikes("lost reply", unit=unit):
            self.process.after(faults.delay("late reply", unit), partial(self._end, result))

    def _follow(self):
        if self.over:
            return
        latest = self.process.network.ask(self.operation, "look")
        if latest is None and self.sends < MOST_SENDS:
            self._send()
        latest = latest or Result(status=Status.RUNNING)
        late = self.world.clock.now >= self.deadline
        if (
            latest.status.has_stopped
            or late
            or self.process.controller.should_stop_waiting(self.call)
        ):
            self._end(latest)
        else:
            self.process.after(ASK_EVERY, self._follow)

    def _end(self, result):
        # Another send may have found the folder in order.
        if not self.over and not (result.status is Status.NO_RECEIPT and self.sends > 1):
            self.over = True
            self.process.answer(self.call, result)
