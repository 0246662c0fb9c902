"""The moves that only read: plan a step, and ask the guards."""

import time
from dataclasses import asdict

from remediator.config.site import Site
from remediator.engine.run import Run
from remediator.ladder import guards, rulings
from remediator.ladder.spec import Spec, call_of
from remediator.ladder.state import Fact, PassedOver, Planned, Proceed, Refused, State, Stopped
from remediator.model.notices import Notice
from remediator.model.outcomes import Outcome
from remediator.model.plans import Call, Plan
from remediator.notation import templates
from remediator.remote.errors import RemoteError
from remediator.store import incidents, operations, outbox, pauses, runs
from remediator.store.database import Tx


def plan(run: Run, state: State) -> Fact:
    spec = run.spec
    rung, step, context = spec.rungs[state.rung].name, state.current(spec), state.context(spec)
    try:
        if step.when and not templates.holds(step.when, context):
            run.record("step.skipped", f"{rung}: {step.action} is skipped: not {step.when}")
            return PassedOver()
        call = _avoiding_nodes_left(run, call_of(spec, step, context))
        made = run.patiently(lambda: run.fleet.plan(run.host(state.step), call))
    except RemoteError as error:
        return Stopped(Outcome.FAILED, f"{rung}: {step.action} could not be planned: {error}")
    made = rulings.at_stated_risk(step, made)
    detail = {"rung": rung, "plan": made.as_json(), "undo_after": run.undo_after(state)}
    run.record("plan.made", f"{rung}: {_gist(made)}", node=made.host, detail=detail)
    return Planned(made)


def _gist(plan: Plan) -> str:
    if plan.status == "change":
        return f"{plan.call.action}, {plan.risk} risk: {' '.join(plan.changes)}"
    return f"{plan.status.replace('_', ' ')}: {plan.reason}"


def _avoiding_nodes_left(run: Run, call: Call) -> Call:
    spec, site = run.spec, run.site
    if not rulings.has_choice_of_node(spec, call, len(site.inventory.members(spec.scope))):
        return call
    with run.db.read() as tx:
        left = operations.nodes_left(tx, spec, time.time() - site.settings.guards.fail_back)
    return rulings.avoiding(call, left)


def guard(run: Run, state: State) -> Fact:
    with run.db.read() as tx:
        refusal, _ = guards.check(situation(tx, run.site, run.spec, state))
    # A turn is waited for after the approval, when the lock is taken.
    if refusal is None or refusal.then == "wait":
        return Proceed()
    with run.write() as tx:
        record_refusal(tx, run.spec, state, refusal)
    return refusal


def record_refusal(tx: Tx, spec: Spec, state: State, refusal: Refused) -> None:
    rung = spec.rungs[state.rung].name
    summary = f"{rung}: refused by the {refusal.guard} guard: {refusal.reason}"
    runs.record(tx, spec, "guard.refused", summary, detail=asdict(refusal))
    # A refusal that ends the run is in its closing notice.
    if refusal.then == "next_rung" and spec.playbook.ladder and not spec.dry_run:
        notice = Notice(
            title=f"Refused: {rung} on {spec.target}",
            lines=[summary],
            severity="warning",
            node=spec.node,
            incident=spec.incident_id,
            run=spec.id,
        )
        outbox.post(tx, notice)


def situation(tx: Tx, site: Site, spec: Spec, state: State | None = None) -> guards.Situation:
    """What the guards need to know. With no state, only those that need no plan can refuse."""
    now, limits = time.time(), site.settings.guards
    plan = state.plan if state else None
    action = plan.call.action if plan else ""
    account, budget = guards.account(spec, action), limits.budget(action)
    spent = []
    if state and account and budget:
        spent = operations.spent(tx, account, now - budget.per, (spec.id, state.rung, state.step))
    alike = (spec.playbook.name, spec.target, spec.key)
    moving = action == guards.MOVE
    return guards.Situation(
        now=now,
        settings=site.settings,
        spec=spec,
        # A move lands on another node, whatever the playbook's scope.
        nodes=site.inventory.members(spec.scope if moving else spec.target),
        plan=plan,
        pauses=pauses.in_force(tx),
        holders=operations.holders(tx),
        spent=spent,
        fixes=incidents.fixes(tx, *alike, limits.recurrence.max + 1) if spec.incident else (),
        left=operations.nodes_left(tx, spec, now - limits.fail_back) if moving else (),
    )
