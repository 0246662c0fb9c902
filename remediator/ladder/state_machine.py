"""A run's state machine: plan, guard, approve and apply for each step, then verify each rung."""

from typing import Any, assert_never

from remediator.ladder.spec import Spec
from remediator.ladder.state import (
    Applied,
    Approved,
    PhaseResult,
    Planned,
    Proceed,
    Refused,
    Replan,
    Skipped,
    State,
    Stopped,
    Verified,
    Wait,
    WhenFalse,
)
from remediator.model.errors import UserError
from remediator.model.outcomes import Outcome, Verdict
from remediator.model.plans import Plan, Status

# A step fails after this many attempts that provably changed nothing, such as a stale plan.
MOST_PLANS = 3

_FRESH_STEP = {"phase": "plan", "attempt": 1, "failures": 0, "plan": None, "approved": None}


def next_state(spec: Spec, state: State, ended: PhaseResult) -> State:
    state = _with(state, transition=state.transition + 1, wait=Wait())
    match ended:
        case Planned(plan):
            # An approval is void if the node's name points to another machine, or a script changed.
            same = state.plan is None or state.plan.binding == plan.binding
            state = _with(state, plan=plan, approved=state.approved if same else None)
            return _planned(spec, state, plan)
        case WhenFalse():
            return _next_step(spec, state, "skipped")
        case Proceed() if state.phase == "guard":
            return _passed_guards(spec, state)
        case Proceed():
            return _with(state, phase="plan")
        case Refused():
            return _refused(spec, state, ended)
        case Approved(approval):
            assert state.plan
            return _with(state, phase="apply", approved=state.plan.fingerprint, approval=approval)
        case Skipped(by):
            return _give_up_rung(spec, state, Outcome.DENIED, f"skipped by {by}")
        case Replan(ask_again):
            # A person's approval still covers an identical plan. The policy is always rechecked.
            stands = state.approval and not ask_again
            state = _with(state, approved=state.approved if stands else None)
            return _plan_again(spec, state, "its plan kept changing")
        case Applied():
            return _applied(spec, state, ended)
        case Verified():
            return _verified(spec, state, ended)
        case Stopped(outcome, reason, withdrawn):
            return _end(_with(state, withdrawn=withdrawn), outcome, reason)
    assert_never(ended)


def carried_over(before: Spec, stopped: State, spec: Spec) -> State:
    """Where an incident's next run begins. What an earlier run has changed is never repeated."""
    if not stopped.changed or before.dry_run or spec.dry_run:
        return State(graced=stopped.graced)
    was = before.rungs[stopped.rung]
    places = [at for at, rung in enumerate(spec.rungs) if rung.name == was.name]
    if not places:
        raise UserError(f"It stopped at {was.name}, which {spec.playbook.name} no longer has.")
    rung = min(places, key=lambda at: abs(at - stopped.rung))
    ahead = {x.name for x in spec.rungs[rung:]} - {x.name for x in before.rungs[stopped.rung :]}
    if again := ahead & {x.name for x in before.rungs}:
        raise UserError(f"The ladder has been edited, and would now come to {min(again)} again.")
    kept = {"changed", "graced", "obstructed", "story", "notes"}
    if stopped.touched:
        if spec.rungs[rung].model_dump(include={"steps"}) != was.model_dump(include={"steps"}):
            raise UserError(f"It stopped part way through {was.name}, which has been edited since.")
        kept |= {"touched", "step", "steps", "attempt", "failures"}
    return State(rung=rung, **stopped.model_dump(include=kept))


def _planned(spec: Spec, state: State, plan: Plan) -> State:
    # The first plan is made before the grace, so that a brief fault is still seen and recorded.
    if spec.incident and spec.playbook.grace and not state.graced:
        return _with(state, phase="grace", graced=True)
    state = _with(state, notes=list(dict.fromkeys([*state.notes, *plan.notes])))
    if plan.status == "nothing_to_do":
        return _next_step(
            spec, _add_to_story(spec, state, f"nothing to do: {plan.reason}"), plan.status
        )
    if plan.status == "change":
        return _with(state, phase="guard")
    if state.touched:
        return _halt(spec, state, Outcome.FAILED, f"stopped part way: {plan.reason}")
    return _give_up_rung(spec, state, Outcome.FAILED, f"cannot: {plan.reason}")


def _passed_guards(spec: Spec, state: State) -> State:
    assert state.plan
    if spec.dry_run:
        would = f"would, at {state.plan.risk} risk: {' '.join(state.plan.changes)}"
        return _next_step(spec, _add_to_story(spec, _with(state, changed=True), would), "planned")
    return _with(state, phase="apply" if state.approved == state.plan.fingerprint else "approve")


def _refused(spec: Spec, state: State, refusal: Refused) -> State:
    why = str(refusal)
    if spec.dry_run:
        return _passed_guards(spec, _add_to_story(spec, state, f"would be {why}"))
    if refusal.then == "next_rung" and not state.touched:
        return _give_up_rung(spec, state, Outcome.BLOCKED, why)
    return _with(_halt(spec, state, Outcome.BLOCKED, why), blocked_by=refusal.guard)


def _applied(spec: Spec, state: State, ended: Applied) -> State:
    result = ended.result
    if result.status is Status.STALE:
        return _plan_again(spec, state, "its plan kept changing")
    if result.status is Status.NOT_SENT:
        return _plan_again(spec, state, f"not sent: {result.summary}")
    undo_pending = state.undo_pending or ended.undo_pending
    state = _with(state, touched=True, changed=True, undo_pending=undo_pending)
    if result.status is Status.APPLIED:
        assert state.plan
        state = _add_to_story(
            spec, state, f"applied: {result.summary or ' '.join(state.plan.changes)}"
        )
        return _next_step(spec, state, "applied", result.output)
    # Only an idempotent step has `retry`, and even it waits until its last attempt has stopped.
    retry = state.current(spec).retry
    if retry and state.failures + 1 < retry.attempts and result.status.has_stopped:
        return _with(
            state, phase="back_off", attempt=state.attempt + 1, failures=state.failures + 1
        )
    if result.status is Status.FAILED:
        return _halt(spec, state, Outcome.FAILED, f"failed: {result.summary}")
    return _halt(spec, state, Outcome.UNKNOWN, f"its result is unknown: {result.summary}")


def _plan_again(spec: Spec, state: State, why: str) -> State:
    if state.attempt - state.failures >= MOST_PLANS:
        return _halt(spec, state, Outcome.FAILED, why)
    return _with(state, phase="plan", attempt=state.attempt + 1)


def _verified(spec: Spec, state: State, ended: Verified) -> State:
    if ended.verdict is Verdict.HELD:
        if not state.changed:
            return _end(state, Outcome.NOTHING_TO_DO, f"Healthy with no change: {ended.reading}")
        outcome = Outcome.MITIGATED if state.undo_pending else Outcome.RESOLVED
        verified = "The change was put back." if spec.undoes else "Verified:"
        return _end(state, outcome, f"{verified} {ended.reading}")
    if ended.verdict is Verdict.UNREADABLE:
        return _end(state, Outcome.UNKNOWN, f"Could not be verified: {ended.reading}")
    if spec.undoes:
        return _end(state, Outcome.FAILED, f"Not put back: {ended.reading}")
    if not state.touched:
        return _end(state, Outcome.ESCALATED, f"Nothing to do, yet not healthy: {ended.reading}")
    return _next_rung(spec, _add_to_story(spec, state, f"did not help: {ended.reading}"))


def _next_step(spec: Spec, state: State, status: str, output: str = "") -> State:
    if name := state.current(spec).id:
        seen = {"status": status, "changed": status == "applied", "output": output}
        state = _with(state, steps=state.steps | {name: seen})
    if state.step + 1 < len(spec.rungs[state.rung].steps):
        return _with(state, **_FRESH_STEP, step=state.step + 1)
    if not state.touched:
        return _next_rung(spec, state)
    if spec.playbook.verify or spec.undoes:
        return _with(state, phase="verify")
    return _end(state, Outcome.DONE, "Every step is done. The playbook has no `verify`.")


def _give_up_rung(spec: Spec, state: State, outcome: Outcome, why: str) -> State:
    """Go to the next rung. A playbook with no ladder ends with `outcome` instead."""
    # After a failed attempt the node may be half changed, so the next rung must not start.
    if not spec.playbook.ladder or state.failures:
        return _halt(spec, state, outcome, why)
    state = _with(_add_to_story(spec, state, why), obstructed=True)
    return _with(state, phase="verify") if state.touched else _next_rung(spec, state)


def _next_rung(spec: Spec, state: State) -> State:
    if state.rung + 1 < len(spec.rungs):
        return _with(state, **_FRESH_STEP, rung=state.rung + 1, step=0, steps={}, touched=False)
    if spec.dry_run and state.changed:
        return _end(state, Outcome.PLANNED, "Only planned: nothing was changed.")
    if state.changed or state.obstructed:
        return _end(state, Outcome.ESCALATED, "Nothing is left to try. It needs a person.")
    if spec.incident and spec.playbook.verify:
        return _with(state, phase="verify")
    return _end(state, Outcome.NOTHING_TO_DO, "Nothing needed changing.")


def _add_to_story(spec: Spec, state: State, what: str) -> State:
    return _with(state, story=[*state.story, f"{spec.rungs[state.rung].name}: {what}"])


def _halt(spec: Spec, state: State, outcome: Outcome, why: str) -> State:
    return _end(state, outcome, f"{spec.rungs[state.rung].name}: {why}")


def _end(state: State, outcome: Outcome, reason: str) -> State:
    return _with(state, phase="end", outcome=outcome, reason=reason)


def _with(state: State, **changes: Any) -> State:
    return state.model_copy(update=changes)
