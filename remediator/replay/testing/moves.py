"""The engine's moves, with the test's answers in place of nodes and people."""

from math import inf

from remediator.config.settings import Terms
from remediator.ladder import guards, rulings
from remediator.ladder.climb import next_state
from remediator.ladder.spec import Spec, call_of
from remediator.ladder.state import (
    Applied,
    Approved,
    Fact,
    PassedOver,
    Planned,
    Proceed,
    Refused,
    Replan,
    Skipped,
    State,
    Stopped,
    Verified,
)
from remediator.model.errors import UserError
from remediator.model.outcomes import Outcome, Verdict
from remediator.model.plans import Plan, Result, Risk, Status
from remediator.model.times import format_duration
from remediator.notation import templates
from remediator.replay.testing.observer import POLL, Observer
from remediator.replay.testing.world import Waits, World

APPLY_TAKES = 1.0


class Run:
    def __init__(self, world: World, spec: Spec) -> None:
        self.world, self.spec = world, spec
        self.state = State()
        self._unknown = False

    def carry_out(self) -> Waits[None]:
        while self.state.move != "end":
            try:
                fact = yield from self._move()
            except UserError as error:
                fact = Stopped(Outcome.FAILED, str(error))
            told, self.state = len(self.state.story), next_state(self.spec, self.state, fact)
            for line in self.state.story[told:]:
                self.world.tell(line)
        self._unlock()
        if self._unknown:
            self.world.holders.append(guards.Holder(self.spec.scope, self.spec.id, unknown=True))
        self.world.tell(f"{self.state.outcome}: {self.state.reason}")

    def _move(self) -> Waits[Fact]:
        match self.state.move:
            case "plan":
                return self._plan()
            case "grace":
                return (yield from self._grace())
            case "guard":
                refusal = self.refusal(self.state.plan)
                return refusal if refusal and refusal.then != "wait" else Proceed()
            case "approve":
                return (yield from self._approve())
            case "apply":
                return (yield from self._wait_until_clear()) or (yield from self._apply())
            case "back_off":
                retry = self.state.current(self.spec).retry
                assert retry
                yield self.world.now + templates.duration(retry.wait, self.state.context(self.spec))
                return Proceed()
            case _:
                return (yield from self._verify())

    def _tell(self, what: str) -> None:
        self.world.tell(f"{self.spec.rungs[self.state.rung].name}: {what}")

    def _plan(self) -> Fact:
        world, spec = self.world, self.spec
        step, context = self.state.current(spec), self.state.context(spec)
        if step.when and not templates.holds(step.when, context):
            self._tell(f"{step.action} is skipped: not {step.when}")
            return PassedOver()
        answer, risk = (
            world.answer(step),
            world.site.catalogue.actions[step.action].declaration.risk,
        )
        said = answer.plan or ("nothing" if risk is Risk.NONE else "change")
        plan = {"host": world.owner.name, "call": call_of(spec, step, context), "script_hash": ""}
        if said == "change":
            data = {"to": world.other.name} if step.action == guards.MOVE else {}
            plan |= {"changes": [step.action], "risk": answer.risk or risk, "data": data}
        status = {"status": "nothing_to_do" if said == "nothing" else said, "reason": step.action}
        return Planned(rulings.at_stated_risk(step, Plan.model_validate(plan | status)))

    def _grace(self) -> Waits[Fact]:
        spec = self.spec
        assert spec.incident
        seconds = templates.duration(spec.playbook.grace, spec.context)
        self.world.tell(f"Giving it {format_duration(seconds)} to pass by itself")
        held = yield from Observer(self.world, spec).watch(spec.incident.opened_at + seconds)
        return held or Proceed()

    def refusal(self, plan: Plan | None) -> Refused | None:
        world, spec = self.world, self.spec
        account = guards.account(spec, plan.call.action) if plan else None
        others = (spent for step, spent in world.spent.items() if step != self._step)
        situation = guards.Situation(
            now=world.now,
            settings=world.site.settings,
            spec=spec,
            nodes=world.nodes,
            plan=plan,
            holders=world.holders,
            spent=[time for drawn_on, time in others if drawn_on == account],
            fixes=world.fixes.get(spec.key, ()),
            left=world.left,
        )
        return guards.check(situation)[0]

    @property
    def _step(self) -> tuple[str, int, int]:
        return self.spec.id, self.state.rung, self.state.step

    def _observer_before_change(self) -> Observer | None:
        may_pass = rulings.may_pass_by_itself(self.spec, self.state)
        return Observer(self.world, self.spec) if may_pass else None

    @property
    def _terms(self) -> Terms:
        policy, rung = self.world.site.settings.policy, self.spec.rungs[self.state.rung].name
        return policy.terms_of_rung(self.spec.playbook.name, rung, self.world.owner)

    def _approve(self) -> Waits[Fact]:
        world, plan = self.world, self.state.plan
        assert plan
        if not rulings.needs_approval(self.spec, plan, self._terms):
            return Approved()
        if not self.state.touched:
            self._unlock()
        world.happened.asked.append(plan.call.action)
        self._tell(f"asks to approve {plan.call.action}, at {plan.risk} risk")
        answer, timeout = world.answer(self.state.current(self.spec)), self._terms.approval_timeout
        takes = inf if answer.approver == "silent" else answer.delay
        until = world.now + min(takes, timeout)
        if (observer := self._observer_before_change()) is None:
            yield until
        elif held := (yield from observer.watch(until)):
            return held
        if takes >= timeout:
            return Stopped(Outcome.EXPIRED, f"Nobody approved it in {format_duration(timeout)}.")
        if answer.approver == "deny":
            return Stopped(Outcome.DENIED, "Denied by the approver.")
        return Skipped("the approver") if answer.approver == "skip" else Approved()

    def _wait_until_clear(self) -> Waits[Fact | None]:
        world, plan = self.world, self.state.plan
        assert plan
        deadline = world.now + rulings.patience(self._terms)
        observer, refusal = self._observer_before_change(), None
        while world.now < deadline:
            refusal = self.refusal(plan)
            if refusal and refusal.then != "wait":
                self._unlock()
                return refusal
            if observer and (held := observer.look()):
                return held
            if not refusal and (observer is None or observer.verifier.sick(world.now)):
                return None if plan.host == world.owner.name else Replan()
            yield world.now + POLL
        return refusal or Stopped(
            Outcome.EXPIRED, "Not applied: its probe read healthy or unknown."
        )

    def _apply(self) -> Waits[Fact]:
        world, spec, plan = self.world, self.spec, self.state.plan
        assert plan
        step = self.state.current(spec)
        self._unlock()
        world.holders.append(guards.Holder(spec.scope, spec.id))
        world.happened.actions.append(plan.call)
        if account := guards.account(spec, step.action):
            world.spent[self._step] = (account, world.now)
            if step.action == guards.MOVE:
                world.left.append((plan.host, world.now))
        yield world.now + APPLY_TAKES
        answer, status = world.answer(step), Status(world.next_result(step))
        self._unknown = status is Status.UNKNOWN
        if status is not Status.APPLIED:
            if step.retry:
                self._tell(f"attempt {self.state.attempt} at {step.action}: {status}")
            return Applied(Result(status=status, summary=step.action))
        if step.action == guards.MOVE:
            world.owner = world.other
        world.play(step.action, step.id or step.action)
        result = Result(status=status, output=answer.output)
        return Applied(result, undo_pending=bool(step.undo_after) and answer.undo)

    def _verify(self) -> Waits[Fact]:
        observer = Observer(self.world, self.spec)
        while True:
            observer.look()
            if verdict := observer.verifier.verdict(self.world.now):
                if verdict is Verdict.FAILED:
                    self._unlock()
                return Verified(verdict, observer.verifier.describe())
            yield observer.next_look(observer.verifier.deadline)

    def _unlock(self) -> None:
        self.world.holders[:] = [each for each in self.world.holders if each.run != self.spec.id]
