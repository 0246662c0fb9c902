"""The promises of reboots, waits, `for_each`, `read_only` and steps on other nodes."""

from remediator.model.plans import REBOOT, Status
from tests.simulation.runbooks import FILLS, WAIT

LONGEST_QUEUE = 500.0
"""Longer than all the other runs of a schedule take, and shorter than a run waits for a lock."""


class StepChecks:
    def __init__(self, checks):
        self.checks, self.sql, self.fail = checks, checks.sql, checks.fail
        self.world, self.works = checks.world, checks.world.estate.works
        self.unproved = []
        """The reboots that have been recorded, and have no result yet."""

    def committed(self):
        for record in list(self.unproved):
            query = "SELECT result ->> 'status' FROM operations WHERE id = ? AND settled_at"
            for (status,) in self.sql(query, record.id):
                self.unproved.remove(record)
                if status == "applied" and not self.is_back(record):
                    self.fail("unproved", f"{record.id} is stored as applied, with no restart")

    def is_back(self, record):
        """Whether the machine has restarted since the plan, and has been usable since."""
        machine = self.world.estate.machine_of(record.plan)
        return machine.usable_boots > record.plan.evidence["boots"]

    def check_stored_reboot(self, id, status):
        restarted = any(x.record.id == id and x.restarted for x in self.works)
        if restarted and status not in ("applied", "began"):
            self.fail("unrecorded", f"{id} is stored as {status}, and restarted its machine")

    def change_begins(self, work):
        record = work.record
        if record.playbook == "stall" or not record.meant or record.step not in record.meant.steps:
            return
        order = list(record.meant.steps)
        own = {x.record.step: x for x in self.works if x.record.run == record.run}
        applied = {step for step, x in own.items() if x.status is Status.APPLIED}
        if lacking := set(order[: order.index(record.step)]) - applied - {REBOOT}:
            self.fail("out of order", f"{record.id} began before {min(lacking)} was applied")
        elif record.step == "there":
            self._check_wait(record, own["stage"])
        elif record.step == "undrain":
            self._check_wait_until(record)
        alike = [x for x in self.works if x.machine.name == work.machine.name]
        fills = sum(x.record.plan.call.action == "fill" for x in alike)
        if record.plan.call.action == "fill" and fills >= FILLS:
            self.fail("against a guard", f"{record.id} is one item more than its budget")
        if record.step == REBOOT and any(x.restarted for x in alike):
            self.fail("against a guard", f"{record.id} is one reboot more than its budget")

    def _check_wait(self, record, before):
        """Controllers' clocks that disagree or step shorten a wait by as much."""
        slack = self.checks.stepped + self.world.faults.skew
        if record.then.at < before.ended_at + WAIT - slack:
            self.fail("out of order", f"{record.id} began before its `wait` was over")

    def _check_wait_until(self, record):
        own = [x for x in self.checks.records.values() if x.run == record.run]
        reboot = next(x for x in reversed(own) if x.step == REBOOT)
        if not any(
            at >= reboot.then.at and name == reboot.plan.host
            for name, at in self.world.estate.read_as_warm
        ):
            self.fail("out of order", f"{record.id} began before its `wait_until` held")

    def read_begins(self, id):
        """Here each `read_only` step comes before its run's first change."""
        run = id.partition(".")[0]
        changed = any(x.run == run for x in self.checks.records.values())
        if not changed and self.sql("SELECT 1 FROM locks WHERE run = ?", run):
            self.fail("read as a change", f"{id} holds a lock")

    def look_at_queues(self):
        stuck = "SELECT id, waiting_for FROM runs WHERE queued_at < ?"
        for id, why in self.sql(stuck, self.world.clock.now - LONGEST_QUEUE):
            self.fail("deadlock", f"{id} is still waiting for {why}")

    def at_the_end(self):
        records = self.checks.records.values()
        for record in (x for x in records if x.step == "look"):
            self.fail("read as a change", f"{record.id} is stored as an operation")
        for seq, node in self.sql(
            "SELECT seq, node FROM audit WHERE kind = 'guard.refused'"
            " AND summary LIKE '%the fill budget%'"
        ):
            earlier = (x for x in records if x.then.audited < seq and x.plan.host == node)
            if len({x.change for x in earlier if x.plan.call.action == "fill"}) + 2 <= FILLS:
                self.fail("read as a change", f"more than its items spent the budget of {node}")
