"""The plan and guard phases, which change nothing on a node."""

from dataclasses import asdict

from remediator.config.site import Site
from remediator.engine.run import Run
from remediator.ladder import guards, policy
from remediator.ladder.spec import Spec, call_of
from remediator.ladder.state import (
    PhaseResult,
    Planned,
    Proceed,
    Refused,
    State,
    Stopped,
    WhenFalse,
)
from remediator.model import templates
from remediator.model.calls import MakePlans, Plans
from remediator.model.notices import Notice
from remediator.model.outcomes import Outcome
from remediator.model.plans import Call, Plan
from remediator.store import incidents, operations, outbox, pauses
from remediator.store.database import Tx, time_of

# How long an automatic run keeps asking a node that does not answer, and how often.
RETRY_FOR, ASK_AGAIN = 300.0, 2.0


def plan(run: Run) -> PhaseResult | None:
    spec, state = run.spec, run.state
    rung, step, context = spec.rungs[state.rung].name, state.current(spec), state.context(spec)
    answer = run.take("plan", Plans)
    if answer and answer.error is None:
        made = policy.at_stated_risk(step, answer.plans[0])
        detail = {"rung": rung, "plan": made.as_json(), "undo_after": run.undo_after}
        run.record("plan.made", f"{rung}: {_summary_of(made)}", node=made.host, detail=detail)
        return Planned(made)
    if answer and not is_worth_asking_again(run, answer):
        why = f"{rung}: {step.action} could not be planned: {answer.error}"
        return Stopped(Outcome.FAILED, why)
    if "plan" not in run.calls:
        if step.when and not templates.holds(step.when, context):
            summary = f"{rung}: {step.action} is skipped, because its `when` is false: {step.when}"
            run.record("step.skipped", summary)
            return WhenFalse()
        call = _avoiding_nodes_left(run, call_of(spec, step, context))
        at = run.now + ASK_AGAIN if answer else None
        run.call(MakePlans(calls=[(run.place(state.step), call)]), at)
    run.wait(f"{spec.target} to plan {step.action}")
    return None


def is_worth_asking_again(run: Run, failed: Plans) -> bool:
    """Whether to retry a failed plan. A manual run never does, so its operator hears at once."""
    until = run.state.wait.until or run.now + RETRY_FOR
    run.remember(until=until)
    return failed.transient and not run.spec.operator and run.now < until


def _summary_of(plan: Plan) -> str:
    if plan.status == "change":
        return f"{plan.call.action}, {plan.risk} risk: {' '.join(plan.changes)}"
    return f"{plan.status.replace('_', ' ')}: {plan.reason}"


def _avoiding_nodes_left(run: Run, call: Call) -> Call:
    spec, site = run.spec, run.site
    if not policy.has_choice_of_node(spec, call, len(site.inventory.members(spec.unit))):
        return call
    since = run.now - site.settings.guards.fail_back
    return policy.avoiding(call, operations.nodes_left(run.tx, spec, since))


def guard(run: Run) -> PhaseResult:
    refusal, _ = guards.check(situation(run.tx, run.site, run.spec, run.state))
    # A run queues behind other runs only in the apply phase, where it takes the lock.
    if refusal is None or refusal.then == "wait":
        return Proceed()
    record_refusal(run, refusal)
    return refusal


def record_refusal(run: Run, refusal: Refused) -> None:
    spec, rung = run.spec, run.spec.rungs[run.state.rung].name
    summary = f"{rung}: {refusal}"
    run.record("guard.refused", summary, detail=asdict(refusal))
    # A refusal that ends the run is in its closing notice.
    if refusal.then == "next_rung" and spec.playbook.ladder and not spec.dry_run:
        post_warning(run.tx, spec, f"Refused: {rung} on {spec.target}", summary)


def post_warning(tx: Tx, spec: Spec, title: str, *lines: str) -> None:
    notice = Notice(
        title=title,
        lines=list(lines),
        severity="warning",
        node=spec.node,
        incident=spec.incident_id,
        run=spec.id,
    )
    outbox.post(tx, notice)


def situation(tx: Tx, site: Site, spec: Spec, state: State | None = None) -> guards.Situation:
    """What the guards need to know. Without `state`, guards that need a plan do not refuse."""
    now, limits = time_of(tx), site.settings.guards
    plan = state.plan if state else None
    action = plan.call.action if plan else ""
    budget_key, budget = guards.budget_key(spec, action), limits.budget(action)
    spent, unattended = [], None
    if state and budget_key and budget:
        spent = operations.spent(
            tx, budget_key, now - budget.per, (spec.id, state.rung, state.step)
        )
    # A rung that has begun is not stopped half way.
    keyed = state and spec.incident and spec.key and not state.touched
    if state and keyed and not policy.needs_approval(site, spec, state):
        fixed = operations.unattended_for_keys(tx, spec.unit, now - limits.across_keys.per)
        unattended = [at for run, at in fixed.items() if run != spec.id]
    alike = (spec.playbook.name, spec.target, spec.key)
    moving = action == guards.MOVE
    return guards.Situation(
        now=now,
        settings=site.settings,
        spec=spec,
        # A move lands on another node, whatever the playbook's `scope`.
        nodes=site.inventory.members(spec.unit if moving else spec.target),
        plan=plan,
        rung=state.rung if state else None,
        pauses=pauses.in_force(tx),
        holders=operations.holders(tx),
        spent=spent,
        fixes=incidents.fixes(tx, *alike, limits.recurrence.max + 1) if spec.incident else (),
        unattended=unattended,
        left=operations.nodes_left(tx, spec, now - limits.fail_back) if moving else (),
    )
