"""What goes wrong, and in which phase of a run it did."""

from collections import Counter
from functools import partial

from tests.simulation.process import Injected
from tests.simulation.sites import UNIT_OF

POINTS = ("before a commit", "after a commit", "before a send", "after a send")
# The chance of each at every opportunity, in a schedule that has that kind at all.
BY_CHANCE = {
    **{
        f"{blow} {at}": 0.02 if "send" in at else 0.004
        for blow in ("crash", "freeze")
        for at in POINTS
    },
    "failed commit": 0.02,
    "lost reply to a commit": 0.03,
    "lost request": 0.1,
    "late request": 0.08,
    "lost reply": 0.1,
    "late reply": 0.08,
    "repeated reply": 0.15,
}
AT_ANY_TIME = (
    "cut off from the database",
    "cut off from a node",
    "clock skew",
    "clock step",
    "full disk",
    "no room for receipts",
    "reboot",
    "change on a node",
)
BY_PEOPLE = ("edit", "vote", "pause", "cancel")
KINDS = (*BY_CHANCE, *AT_ANY_TIME, *BY_PEOPLE)
PHASES = (
    "plan",
    "grace",
    "approve",
    "queue",
    "recheck",
    "apply",
    "back_off",
    "verify",
    "follow-up",
    "undo",
    "diagnose",
    "wait",
    "away",
    "reboot",
    "rollback",
    "cleanup",
    "owed",
    "rollout",
)

# A run of a rollout is in a phase of its own as well.
_PHASES = """
SELECT executor, coalesce(sent.scope, runs.scope) AS unit, runs.id, CASE
  WHEN owed IS NOT NULL THEN 'owed'
  WHEN ended_at IS NOT NULL THEN 'follow-up'
  WHEN kind LIKE '%undo' THEN 'undo'
  WHEN kind = 'rollout' THEN 'rollout'
  WHEN queued_at IS NOT NULL THEN 'queue'
  WHEN state ->> 'putting_back' IS NOT NULL THEN 'rollback'
  WHEN state ->> 'owed' IS NOT NULL THEN 'cleanup'
  WHEN state ->> 'move' != 'apply' THEN state ->> 'move'
  WHEN sent.id IS NULL THEN 'recheck'
  WHEN action = 'node.reboot' THEN 'reboot'
  WHEN sent.scope != runs.scope THEN 'away'
  ELSE 'apply' END,
  iif(kind = 'manual' AND parent IS NOT NULL AND NOT dry_run AND ended_at IS NULL, 'rollout', NULL)
FROM runs LEFT JOIN operations AS sent ON sent.run = runs.id AND stopped_at IS NULL
WHERE wake_at IS NOT NULL
  AND (?1 IS NULL OR executor = ?1) AND coalesce(unit = ?2, 1) AND coalesce(runs.id = ?3, 1)
"""


class Faults:
    """Each schedule has only some kinds, since all at once would let few runs get far."""

    def __init__(self, world):
        self.world, self.chance = world, world.chance
        self.on, self.full_until, self.skew = True, 0.0, 0.0
        self._just_struck = set()
        self.reached, self.number = Counter(), 0
        share = self.chance.choice([0.05, 0.2, 0.45])
        # Some phases are too brief to be hit by chance, so each schedule also lies in wait for one.
        self.awaited_phase = self.chance.choice(PHASES)
        self._waiting = self.chance.sample(KINDS, 5)
        self.kinds = [kind for kind in KINDS if self.chance.random() < share]
        self._rates = {kind: BY_CHANCE[kind] for kind in self.kinds if kind in BY_CHANCE}

    def begin(self, lasting):
        for kind in self.kinds:
            for _ in range(self.chance.randint(1, 3) if kind in AT_ANY_TIME else 0):
                self.world.clock.after(self.chance.uniform(0, lasting), partial(self._happen, kind))
        if "clock skew" in (*self.kinds, *self._waiting):
            for seat in range(len(self.world.offsets)):
                self.world.offsets[seat] = self.chance.uniform(-12, 12)
            self.skew = max(self.world.offsets) - min(self.world.offsets)
            for machine in self.world.estate.machines.values():
                machine.offset = self.chance.uniform(-7200, 7200)

    def stop(self):
        self.on = False
        self.number += 1
        self.world.note("the faults stop")
        for seat, offset in enumerate(self.world.offsets):
            self._step(seat, -offset)
        for machine in self.world.estate.machines.values():
            machine.receipts.writable = True

    def count(self, kind, process=None, unit=None, run=None):
        """Once for each phase that a run is in, among those that the fault can touch."""
        whom = process.id if process else unit or run or "all"
        self.world.note(f"FAULT {kind}: {whom}")
        found = self.world.sql(_PHASES, process and process.id, unit, run)
        for phase in {phase for row in found for phase in row[3:] if phase}:
            self.reached[kind, phase] += 1
        self.number += 1

    def _in_awaited_phase(self, process=None, unit=None):
        found = self.world.sql(_PHASES, process and process.id, unit, None)
        return next((row for row in found if self.awaited_phase in row[3:]), None)

    def strikes(self, kind, process=None, unit=None, times=1):
        if not self.on:
            return False
        if kind in self._waiting and self._in_awaited_phase(process, unit):
            self._waiting.remove(kind)
        elif not self._by_chance(kind, times):
            return False
        self._just_struck.add(kind)
        self.count(kind, process, unit)
        return True

    def _by_chance(self, kind, times):
        """Faults come in bursts: one that has just struck is likely to do so again."""
        again = kind in self._just_struck
        self._just_struck.discard(kind)
        rate = 0.4 if again else self._rates.get(kind, 0) * times
        return rate and self.chance.random() < rate

    def after_commit(self):
        """The faults that need no opportunity come as soon as the awaited phase has."""
        kind = next((kind for kind in self._waiting if kind not in BY_CHANCE), None)
        if self.on and kind and (found := self._in_awaited_phase()):
            self._waiting.remove(kind)
            self.world.clock.after(0.001, partial(self._happen, kind, *found[:3]))

    def at_point(self, process, point, likelier=False):
        times = 5 if likelier else 1
        if self.strikes(f"crash {point}", process, times=times):
            process.crash(self.chance.choice([0.5, 5, 25]))
        if self.strikes(f"freeze {point}", process, times=times):
            process.freeze(self.long_while())

    def long_while(self):
        """Shorter or longer than a lease lasts, than a step's timeout, or than an expiry."""
        return self.chance.choice([2, 10, 25, 25, 80, 80]) * self.chance.uniform(0.8, 1.2)

    def delay(self, kind, unit):
        late = self.strikes(kind, unit=unit)
        return self.long_while() if late else self.chance.choice([0.02, 0.2, 1.5])

    def need_room(self):
        if self.world.clock.now < self.full_until:
            raise Injected("database or disk is full")

    def _step(self, seat, by):
        self.world.offsets[seat] += by
        self.world.checks.clock_stepped(by)

    def _happen(self, kind, executor=None, unit=None, run=None):
        world, chance = self.world, self.chance
        if not self.on:
            return
        until = world.clock.now + self.long_while()
        process = chance.choice([x for x in world.processes if x.id == executor] or world.processes)
        names = [
            name for name in [*UNIT_OF, world.estate.owner] if unit in (None, "", UNIT_OF[name])
        ]
        machine = world.estate.machines[chance.choice(names), 1]
        unit = UNIT_OF[machine.name]
        match kind:
            case "edit" | "pause":
                world.people.later(0, getattr(world.people, kind))
            case "cancel":
                world.people.later(0, world.people.cancel, run)
            case "vote":
                world.people.later(0, world.people.vote_again)
            case "cut off from the database":
                self.count(kind, process)
                process.cut_until = until
            case "cut off from a node":
                self.count(kind, process, unit)
                process.network.cut_until[machine.name] = until
            case "clock skew":
                self.count(kind)
            case "clock step" if chance.random() < 0.7:
                self.count(kind, process)
                self._step(process.seat, chance.choice([-1, 1]) * self.long_while())
            case "clock step":
                self.count(kind, unit=unit)
                machine.offset += (by := chance.choice([-1, 1]) * self.long_while())
                world.checks.clock_stepped(by)
            case "full disk":
                self.count(kind)
                self.full_until = until
            case "no room for receipts":
                self.count(kind, unit=unit)
                machine.receipts.writable = not machine.receipts.writable
            case "reboot":
                self.count(kind, unit=unit)
                machine.reboot(until - world.clock.now)
                if machine.name == world.estate.owner:
                    world.estate.owner = "C2" if machine.name == "C1" else "C1"
            case "change on a node":
                self.count(kind, unit=unit)
                machine.wording += 1
