"""Advances a rollout: a run that changes nothing itself, and starts a run for each of its nodes.

It first makes a dry run on each node, so that one approval can cover all their plans. How far it
has got is read from the rows of its runs, which it stores in its own transactions.
"""

from collections.abc import Sequence

from remediator.approvals import rollout_plan
from remediator.engine import approving
from remediator.engine.run import Run
from remediator.ladder import rollout
from remediator.ladder.rollout import Ended
from remediator.ladder.spec import Member, Rollout
from remediator.ladder.state import Approved, Phase, Replan, Skipped, Stopped, Wait
from remediator.model.outcomes import Outcome
from remediator.model.text import one_line
from remediator.model.times import iso
from remediator.store import audit, rollouts, runs
from remediator.store.database import Tx, id_from

PLANNED_AT_ONCE = 20
MOST_DIAGNOSES = 15


def advance(run: Run) -> None:
    assert run.spec.rollout
    terms, phase = run.spec.rollout, None
    while phase != run.state.phase != "end":
        phase = run.state.phase
        if run.row.cancelled_by:
            _stop(run, Stopped(Outcome.CANCELLED, f"Cancelled by {run.row.cancelled_by}."))
        elif phase == "plan":
            _plan(run, terms)
        elif phase == "approve":
            _approve(run)
        else:
            _roll_out(run, terms)


def _go_to(run: Run, phase: Phase, **changes: object) -> None:
    transition = run.state.transition + 1
    run.state = run.state.but(phase=phase, wait=Wait(), transition=transition, **changes)


def _start(run: Run, members: Sequence[Member], *, dry_run: bool) -> None:
    command = run.row.executor if run.row.in_command else None
    for member in members:
        spec = rollout.run_for(run.spec, member, id_from(run.tx, "r"), dry_run=dry_run)
        runs.create(run.tx, spec, command=command)


def _plan(run: Run, terms: Rollout) -> None:
    spec, operator = run.spec, run.spec.operator
    # With only --yes, or with nobody to answer, each plan is settled as it comes.
    if (
        spec.dry_run
        or len(terms.members) == 1
        or not (operator and (operator.asks or operator.waits))
    ):
        return _go_to(run, "roll_out")
    # It is woken as each dry run ends, so it only counts them. They begin in the members' order.
    count, answered = runs.count_children(run.tx, spec.id, dry_run=True)
    if not count:
        run.record("rollout.planning", f"Making a dry run on each of {len(terms.members)} nodes")
    if answered < len(terms.members):
        _start(run, terms.members[count : answered + PLANNED_AT_ONCE], dry_run=True)
        return run.wait(f"its plans: {answered} of {len(terms.members)} nodes have answered")
    begun = {child.target: child for child in runs.children(run.tx, spec.id)}
    made = {
        target: [x["detail"] for x in audit.search(run.tx, run=child.id, kind="plan.made")]
        for target, child in begun.items()
    }
    failed = {
        x.target: x.reason or "" for x in begun.values() if Outcome(x.outcome or "").exit_code
    }
    plan = rollout_plan.of_all(spec, made, failed)
    if plan is None:
        return _go_to(run, "roll_out")
    found = [x for child in begun.values() for x in runs.progress(run.tx, child.id).state.diagnosis]
    if more := found[MOST_DIAGNOSES:]:
        found[MOST_DIAGNOSES:] = [f"Diagnoses that are only in the nodes' dry runs: {len(more)}."]
    shown = plan.model_copy(update={"notes": [*found, *plan.notes]})
    detail = {"rung": spec.playbook.name, "plan": shown.as_json(), "undo_after": None}
    run.record("plan.made", plan.changes[0], detail=detail)
    return _go_to(run, "approve", plan=run.site.bound(plan), diagnosis=found)


def _approve(run: Run) -> None:
    match approving.approve(run):
        case Approved():
            _go_to(run, "roll_out", plan=None, diagnosis=[])
        case Replan():  # The inventory was edited, so each node's plan is asked for as it comes.
            _go_to(run, "roll_out", plan=None, diagnosis=[])
        case Skipped(by):
            _stop(run, Stopped(Outcome.DENIED, f"Skipped by {by}."))
        case Stopped() as stopped:
            _stop(run, stopped)


def _roll_out(run: Run, terms: Rollout) -> None:
    # It is woken as each run ends, but reads them all only when a whole batch has.
    count, _ = runs.count_children(run.tx, run.spec.id, dry_run=run.spec.dry_run)
    live = rollouts.unfinished(run.tx, run.spec)
    progress = f"{count - len(live)} of {len(terms.members)} nodes are done"
    if live:
        return run.wait(f"{', '.join(live)} to finish; {progress}")
    own = rollouts.with_cleanups(run.tx, run.spec)
    ended = {x.target: _ended(run.tx, x, Outcome(x.outcome or "")) for x in own}
    waiting = rollout.waiting(terms, ended)
    stopped = rollout.why_stop(terms, ended)
    if stopped and (waiting or stopped.outcome.exit_code != 1):
        return _stop(run, stopped)
    if not waiting:
        return _stop(run, rollout.finished(terms, ended))
    if run.now >= terms.deadline:
        return _stop(run, Stopped(Outcome.EXPIRED, f"Its deadline, {iso(terms.deadline)}, passed."))
    if own and not run.spec.dry_run:
        until = max(child.ended_at or 0 for child in own) + terms.pause_between
        if run.now < until:
            why = f"the pause between batches, until {iso(until)}; {progress}"
            return run.wait(why, min(until, terms.deadline))
    return _begin_batch(run, terms, waiting, progress)


def _ended(tx: Tx, own: runs.Summary, outcome: Outcome) -> Ended:
    failed = runs.with_children(tx, [own]) if outcome.exit_code == 1 else ()
    refusals = filter(None, (runs.progress(tx, x.id).state.refused_as for x in failed))
    return Ended(outcome, own.blocked_by, bool(own.owed), next(refusals, None))


def _begin_batch(run: Run, terms: Rollout, waiting: list[Member], progress: str) -> None:
    operator, at_once = run.spec.operator, run.site.settings.guards.at_once
    size = (
        terms.batch if operator and "at-once" in operator.overrides else min(terms.batch, at_once)
    )
    batch = rollout.next_batch(waiting, size)
    names, number = ", ".join(member.target for member in batch), run.state.batches + 1
    capped = f" `guards.at_once` limits a batch to {size}." if size < terms.batch else ""
    run.record(
        "rollout.batch",
        one_line(f"Batch {number}: {names}. So far, {progress}.{capped}", 1000),
        detail={"batch": number, "targets": [member.target for member in batch]},
    )
    _start(run, batch, dry_run=run.spec.dry_run)
    run.state = run.state.but(batches=number, changed=not run.spec.dry_run)
    run.wait(f"{names} to finish; {progress}")


def _stop(run: Run, stopped: Stopped) -> None:
    """End, once the runs that have begun are over."""
    own = runs.children(run.tx, run.spec.id)
    if live := [child.target for child in own if child.ended_at is None]:
        return run.wait(f"{', '.join(live)} to stop")
    unknown = any(child.outcome == Outcome.UNKNOWN for child in own)
    outcome = Outcome.UNKNOWN if unknown else stopped.outcome
    return _go_to(run, "end", outcome=outcome, reason=stopped.reason, plan=None)
