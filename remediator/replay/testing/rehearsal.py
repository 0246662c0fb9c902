"""One test from start to end: the daemon's watch, its incidents, and their runs."""

from collections.abc import Iterable
from typing import Any

from remediator.config.playbook_test_files import Test
from remediator.config.site import Site
from remediator.detect.detector import Detector
from remediator.detect.rules import rule_for
from remediator.ladder import guards, rulings
from remediator.ladder.spec import Cause, Operator, spec_for
from remediator.model.facts import Heard, Match, Probe
from remediator.model.text import one_line
from remediator.replay.testing.moves import Run
from remediator.replay.testing.observer import POLL, Observer
from remediator.replay.testing.world import START, Happened, Waits, World

AFTERWARDS = 3600.0
"""How long the watch goes on after the timeline, unless the trigger looks further back."""


def rehearse(site: Site, test: Test) -> Happened:
    world = World(site, test.playbook, test.scenario)
    world.play(None)
    if test.playbook.trigger:
        _Watch(world).keep()
    else:
        run = _new_run(world, kind="manual", operator=Operator(name="the tester", waits=True))
        world.clock.start(run.carry_out())
        world.clock.run(lambda _: run.state.move != "end")
        world.happened.outcomes.append(run.state.outcome)
    return world.happened


def _new_run(world: World, **fields: Any) -> Run:
    id = f"run {len(world.happened.outcomes) + 1}"
    given = world.scenario.vars
    return Run(
        world, spec_for(world.site, world.playbook, world.owner, given=given, id=id, **fields)
    )


class _Watch:
    def __init__(self, world: World) -> None:
        self._world = world
        self._rule = rule_for(world.site, world.playbook, world.owner, world.scenario.vars)
        self._mode = world.site.settings.policy.mode
        self._detector = Detector([self._rule])
        [self._tracker] = self._detector.trackers.values()
        self._running = 0
        self._stood: dict[str, float] = {}

    def keep(self) -> None:
        world, detector = self._world, self._detector
        world.on_event = lambda event: self._open(detector.feed(event))
        for probe in self._rule.probes:
            world.clock.start(self._sample(probe))
        if self._tracker.trigger.needs_silence:
            world.clock.start(self._hear())
        if self._tracker.trigger.timers:
            world.clock.start(self._keep_schedules())
        world.clock.start(self._note_how_it_stands())
        world.clock.run(lambda time: time <= self._ends or self._running > 0)
        if not world.happened.incidents:
            world.happened.story += [(at, line) for line, at in self._stood.items()]
        for fault in detector.faults().values():
            world.tell(fault)

    def _note_how_it_stands(self) -> Waits[None]:
        """For whoever wonders why no incident opened: after the timeline, and at the end."""
        world, trigger = self._world, self._tracker.trigger
        for time in (world.timeline_ends + 1, self._ends):
            yield time
            stands = trigger.root.describe(trigger.counted_for or "", START, world.now)
            self._stood.setdefault(one_line(f"No incident: {stands}", 500), world.now - START)

    @property
    def _ends(self) -> float:
        lasts = self._world.scenario.lasts
        if lasts is not None:
            return START + lasts
        return self._world.timeline_ends + max(AFTERWARDS, self._rule.horizon)

    def _sample(self, probe: Probe) -> Waits[None]:
        while True:
            self._open(self._detector.feed(self._world.read(probe, self._rule.target)))
            yield self._world.now + probe.every

    def _hear(self) -> Waits[None]:
        while True:
            for node in self._rule.nodes:
                self._open(self._detector.feed(Heard(node, self._world.now)))
            yield self._world.now + 4 * POLL

    def _keep_schedules(self) -> Waits[None]:
        while True:
            self._open(self._detector.tick(self._world.now))
            yield self._detector.next_due

    def _open(self, matches: Iterable[Match]) -> None:
        world = self._world
        for match in matches:
            if self._mode == "off" or world.now > self._ends:
                continue
            world.happened.incidents += 1
            number = world.happened.incidents
            cause = rulings.cause_of(match, f"incident {number}", world.now)
            world.tell(f"Incident {number} opens" + (f" for {match.key}" if match.key else ""))
            self._running += 1
            world.clock.start(self._follow(cause))

    def _follow(self, cause: Cause) -> Waits[None]:
        world, outcomes = self._world, self._world.happened.outcomes
        while True:
            run = _new_run(world, kind="incident", incident=cause, dry_run=self._mode != "act")
            place = len(outcomes)
            outcomes.append(None)
            yield from run.carry_out()
            outcomes[place] = run.state.outcome
            self._running -= 1
            if rulings.closes_incident(run.spec, run.state) or not (yield from self._linger(run)):
                break
            self._running += 1
        if run.state.changed and not run.spec.dry_run and not cause.scheduled:
            world.fixes.setdefault(cause.key, []).append(world.now)
        self._detector.close(world.playbook.name, self._rule.target, cause.key, world.now)
        self._open(self._detector.tick(world.now))

    def _linger(self, run: Run) -> Waits[bool]:
        """An incident whose run has ended stays open. True once it is due another run."""
        world = self._world
        paused = run.state.blocked_by in guards.TEMPORARY and not run.state.changed
        observer = Observer(world, run.spec) if world.playbook.verify else None
        while True:
            if observer and (held := observer.look()):
                world.tell(f"Healthy again: {held.reading}")
                return False
            if paused and ((why := run.refusal(None)) is None or why.guard not in guards.TEMPORARY):
                if not observer or not observer.verifier.probes:
                    return False
                if observer.verifier.sick(world.now):
                    return True
            yield observer.next_look() if observer else world.now + 12 * POLL
