"""The promises, judged from the nodes' own count and from what people really did.

Each change is checked as it begins on a node. Nothing here calls the engine, the guards or the
store: where a stored row is evidence, it is read with SQL of its own.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import takewhile

from remediator.model.plans import Status
from remediator.simulation.clock import START
from tests.simulation.sites import ACROSS_KEYS, COOLDOWN, EVENT_IDS, MAINTENANCE, Files

EXPIRY = 60.0
RANKS = ("none", "low", "medium", "high")


@dataclass
class Moment:
    """How things stood when a controller committed."""

    at: float
    clock: float
    files: Files
    audited: int
    stepped: float


class Checks:
    def __init__(self, world):
        self.world, self.sql = world, world.sql
        self.violations = []
        self._stepped = 0.0
        self._commits, self._recorded = {}, {}
        self._votes = []
        self._unattended = set()

    def fail(self, promise, detail):
        self.world.note(f"VIOLATION {promise}: {detail}")
        self.violations.append((promise, detail))

    def clock_stepped(self, by):
        self._stepped += abs(by)

    def committed(self, process):
        audited = self._audited()
        now = self.world.clock.now
        self._commits[process] = Moment(now, process.now(), process.files, audited, self._stepped)

    def _audited(self):
        return self.sql("SELECT coalesce(max(seq), 0) FROM audit")[0][0]

    def recorded(self, process, operation):
        self._recorded.setdefault(operation.id, self._commits[process])

    def voted(self, approval, name, choice):
        self._votes.append((approval, name, choice, self._audited(), self.world.clock.now))

    def is_too_late(self, id):
        """Whether an operation may no longer begin. Clocks that step move its expiry with them."""
        then = self._recorded.get(id)
        if then is None:
            return True
        return self.world.clock.now > then.at + EXPIRY + self._stepped - then.stepped + 0.001

    def change_begins(self, work):
        id = work.operation.id
        rows = self.sql(
            "SELECT runs.id, kind, playbook, incident, rung, step FROM operations"
            " JOIN runs ON runs.id = operations.run WHERE operations.id = ?",
            id,
        )
        audited = "SELECT 1 FROM audit WHERE kind = 'operation.sent' AND detail ->> 'operation' = ?"
        if not (rows and self.sql(audited, id)):
            return self.fail("unrecorded", f"{id} has no record")
        work.run, work.kind, work.playbook, work.incident, rung, step = rows[0]
        work.automatic = work.kind == "incident"
        call = work.operation.plan.call
        work.change = call.parameters.get("to") or (work.incident or work.run, rung, step)
        if self.is_too_late(id):
            self.fail("too late", f"{id} began long after its guards were asked")
        then = self._recorded[id]
        self._check_others(work, then)
        self._check_approval(work, then)
        return self._check_guards(work, then)

    def _check_others(self, work, then):
        id, works = work.operation.id, self.world.estate.works
        for other in works:
            if other.status is Status.RUNNING and other.unit == work.unit:
                self.fail("two at once", f"{id} began while {other.operation.id} was at work")
            repeatable = work.operation.plan.call.action == "flush" and other.operation.id != id
            if other.change == work.change and not (repeatable and other.status != Status.APPLIED):
                self.fail("applied twice", f"{id} repeats {other.operation.id}")
        # A run that has given up on its change no longer counts.
        live = {run for (run,) in self.sql("SELECT id FROM runs WHERE ended_at IS NULL")}
        busy = {x.unit for x in works if x.status is Status.RUNNING and x.run in live}
        if work.run in live and len(busy - {work.unit}) >= then.files.at_once:
            self.fail("against a guard", f"{id} is one more than `at_once`")

    def _check_approval(self, work, then):
        plan = work.operation.plan
        shown = (plan.call, plan.changes, plan.data, plan.undo, [work.place])
        needed = then.files.quorum if plan.risk == "high" else 1
        answers = {}
        for asked, name, choice, audited, at in self._votes:
            was = asked.plan
            same = (was.call, was.changes, was.data, was.undo, was.notes) == shown
            if same and asked.run == work.run and audited <= then.audited and at < asked.expires_at:
                answers.setdefault(asked.id, []).append((name, choice))
        for cast in answers.values():
            until_a_no = takewhile(lambda vote: vote[1] == "approve", cast)
            if len({name for name, _ in until_a_no}) >= needed:
                return
        if work.kind == "timed_undo":
            if not any(self._was_shown_with(change, work) for change in self.world.estate.works):
                self.fail("unapproved", f"the undo {work.operation.id} was shown with no change")
        elif RANKS.index(plan.risk) > RANKS.index(then.files.unattended):
            self.fail("unapproved", f"nobody approved {work.operation.id} on {work.place}")
        elif plan.notes != [work.place]:
            self.fail("unapproved", f"{work.operation.id} was planned for {plan.notes[0]}")
        elif "to" in plan.call.parameters and work.operation.id.split(".")[2] == "1":
            self._unattended.add((work.unit, work.run))

    def _was_shown_with(self, change, undo):
        return undo.operation.plan.call in change.operation.plan.undo and undo.place == change.place

    def _check_guards(self, work, then):
        action, files = work.operation.plan.call.action, then.files
        on_n1, by_hand = work.unit == "N1", work.kind.startswith("manual")
        moves = [x for x in self.world.estate.works if x.operation.plan.call.action == action]
        broken = {
            "a pause": self._was_paused(work, then),
            "a cancel": self.sql(
                "SELECT 1 FROM audit WHERE kind = 'run.cancelled' AND run = ? AND seq <= ?",
                work.run,
                then.audited,
            ),
            "the breaker": work.automatic and self._breaker_was_due(then),
            "the cooldown": self._came_back_too_soon(work),
            "maintenance": files.maintenance
            and not by_hand
            and MAINTENANCE[0] <= then.clock < MAINTENANCE[1],
            "the mode": work.automatic and files.mode != "act",
            "its rung's mode": action == "cluster.move" and files.failover_mode != "act",
            "its budget": action == "cluster.move" and moves,
            "its playbook's removal": work.playbook == "count" and not files.has_count,
            "its node's groups": work.playbook == "count" and on_n1 and not files.n1_is_counted,
            "`across_keys`": sum(x == work.unit for x, _ in self._unattended) > ACROSS_KEYS,
        }
        for guard in (guard for guard, is_broken in broken.items() if is_broken):
            self.fail("against a guard", f"{work.operation.id} went ahead in spite of {guard}")

    def _was_paused(self, work, then):
        """By the audit log's order, which is that of the commits whatever the clocks say."""
        in_force = []
        for kind, until, *reach in self.sql(
            "SELECT kind, detail ->> 'until', node, detail ->> 'playbook' FROM audit WHERE seq <= ?"
            " AND kind IN ('pause.set', 'breaker.tripped', 'pause.lifted') ORDER BY seq",
            then.audited,
        ):
            if kind == "pause.lifted":
                in_force = [pause for pause in in_force if pause[1:] != reach]
            elif until is None or until > then.clock:
                in_force.append([kind, *reach])
        on_ladder = work.playbook == "stall"
        touched = [None, work.machine.name, *(["C1", "C2"] if on_ladder else [])]
        return any(
            node in touched and (on_ladder or not rung) and (kind == "pause.set" or work.automatic)
            for kind, node, rung in in_force
        )

    def _breaker_was_due(self, then):
        """Until it first trips: faults on two targets at once are enough, where it is on."""
        [(targets, trips)] = self.sql(
            "SELECT count(DISTINCT iif(kind = 'incident.opened', detail ->> 'target', NULL)),"
            " sum(kind = 'breaker.tripped') FROM audit WHERE seq <= ?",
            then.audited,
        )
        soon = self.world.clock.now < START + 300
        return then.files.breaker and soon and targets >= 2 and not trips

    def _came_back_too_soon(self, work):
        """An incident that was not retried, opened within the cooldown of one that fixed it."""
        fixed = {x.incident for x in self.world.estate.works if x.playbook == work.playbook}
        earlier = self.sql(
            "SELECT old.id FROM incidents new JOIN incidents old USING (playbook, target, key)"
            " WHERE new.id = ?1 AND old.id != ?1 AND new.opened_at < old.closed_at + ?2"
            " AND (SELECT count(*) FROM runs WHERE incident = ?1) = 1",
            work.incident,
            COOLDOWN,
        )
        return work.playbook == "stall" and any(id in fixed for (id,) in earlier)

    def unfinished(self):
        """What must come to an end once the faults have stopped. Empty when all has."""
        left = [f"{id} has not ended" for (id,) in self.sql(_LIVE)]
        left += [f"{id} is not settled" for (id,) in self.sql(_UNSETTLED)]
        left += [f"the undo of {id} is neither done nor reported" for (id,) in self.sql(_UNDOS)]
        left += [f"{id} is still open, and healthy" for (id,) in self.sql(_STALLS)]
        left += [f"{unit} is still locked" for (unit,) in self.sql("SELECT scope FROM locks")]
        running = (x for x in self.world.estate.works if x.status is Status.RUNNING)
        return left + [f"{work.operation.id} is still at work" for work in running]

    def lost_events(self):
        """`count` is not watched all along, and N2 can leave the inventory."""
        seen, logged = self._times_seen(), self.world.estate.logged
        wanted = (x for x in logged if x.id != EVENT_IDS["count"] and x.node != "N2")
        return sorted({x.key for x in wanted if self._is_a_fault(x) and not seen[x.key]})

    def _is_a_fault(self, event):
        alike = sum(each.key == event.key for each in self.world.estate.logged)
        return event.id != EVENT_IDS["pair"] or alike == 2

    def _times_seen(self):
        keys = "SELECT key FROM incidents WHERE key LIKE 'key%' UNION ALL SELECT key FROM folded"
        return Counter(key for (key,) in self.sql(keys))

    def at_the_end(self):
        for detail in self.unfinished():
            self.fail("unfinished", detail)
        for key in self.lost_events():
            self.fail("event lost", f"{key} opened no incident")
        counted = "SELECT params ->> 0 FROM events WHERE standing = 'counted'"
        logged = self.world.estate.logged
        too_often = (
            Counter(key for (key,) in self.sql(counted)) - Counter(x.key for x in logged)
        ) + (self._times_seen() - Counter({x.key for x in logged if self._is_a_fault(x)}))
        for key in too_often:
            self.fail("event counted twice", key)
        stored = dict(self.sql("SELECT id, result ->> 'status' FROM operations"))
        stored |= dict(self.sql(_SETTLED_BY_HAND))
        done = {work.operation.id: work.status for work in self.world.estate.works}
        for id, status in stored.items():
            if done.get(id) not in _MAY_BE_STORED_AS.get(status, ()):
                self.fail("unrecorded", f"{id} is stored as {status}, and was {done.get(id)}")
        left = "SELECT scope FROM undos JOIN operations ON id = operation WHERE done_at IS NULL"
        for unit, is_on in self.world.estate.is_on.items():
            if not is_on and (unit,) not in self.sql(left):
                self.fail("unfinished", f"{unit} is still switched off, and no undo is left")


# A person who settles a change that began calls it applied, however it ended.
_MAY_BE_STORED_AS = {
    "applied": (Status.APPLIED,),
    "failed": (Status.FAILED,),
    "lost": (Status.LOST,),
    "began": (Status.APPLIED, Status.FAILED, Status.LOST),
    "stale": (None,),
    "not_sent": (None,),
}
_SETTLED_BY_HAND = (
    "SELECT id, 'began' FROM operations WHERE result ->> 'summary' LIKE '%was applied:%'"
)
_LIVE = "SELECT id FROM runs WHERE ended_at IS NULL"
_UNSETTLED = "SELECT id FROM operations WHERE settled_at IS NULL"
# An undo may stay only for a node that has left the inventory, and then people must be told.
_UNDOS = """
SELECT run FROM undos WHERE done_at IS NULL AND due_at IS NOT NULL AND NOT (
  coalesce(held_by LIKE '%inventory%', 0)
  AND run IN (SELECT run FROM audit WHERE kind = 'undo.held')
)"""
_STALLS = "SELECT id FROM incidents WHERE playbook = 'stall' AND closed_at IS NULL"
