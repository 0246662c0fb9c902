"""The moves that wait on readings or on the clock."""

import time

from remediator.engine.observer import Observer
from remediator.engine.run import Run
from remediator.ladder import rulings
from remediator.ladder.spec import call_of
from remediator.ladder.state import Fact, Proceed, State, Verified
from remediator.model.outcomes import Verdict
from remediator.model.times import format_duration
from remediator.notation import templates
from remediator.remote.errors import RemoteError
from remediator.store import operations


def observer_before_change(run: Run, state: State) -> Observer | None:
    """Sees an incident pass by itself."""
    if rulings.may_pass_by_itself(run.spec, state):
        return Observer(run.controller, run.spec)
    return None


def grace(run: Run, state: State) -> Fact:
    spec = run.spec
    assert spec.incident
    seconds = templates.duration(spec.playbook.grace, spec.context)
    run.record("grace.began", f"Giving it {format_duration(seconds)} to pass by itself")
    observer = Observer(run.controller, spec)
    while time.time() < spec.incident.opened_at + seconds:
        observer.look()
        if observer.verifier.holds(time.time()):
            return Verified(Verdict.HELD, observer.verifier.describe())
        run.wait()
    return Proceed()


def back_off(run: Run, state: State) -> Fact:
    retry = state.current(run.spec).retry
    assert retry
    until = time.monotonic() + templates.duration(retry.wait, state.context(run.spec))
    while time.monotonic() < until:
        run.wait()
    return Proceed()


def verify(run: Run, state: State) -> Fact:
    fact = _plan_undo_again(run) if run.spec.undoes else _measure(run)
    detail = {"rung": run.spec.rungs[state.rung].name, "verdict": fact.verdict}
    run.record(f"verify.{fact.verdict}", fact.reading, detail=detail)
    if fact.verdict is Verdict.FAILED:
        with run.write() as tx:
            operations.unlock(tx, run.spec.id)
    return fact


def _measure(run: Run) -> Verified:
    observer = Observer(run.controller, run.spec)
    run.record("verify.began", "Measuring whether it is healthy")
    while True:
        observer.look()
        if verdict := observer.verifier.verdict(time.time()):
            return Verified(verdict, observer.verifier.describe())
        run.wait()


def _plan_undo_again(run: Run) -> Verified:
    """An undo is verified when, planned again, it finds nothing left to do."""
    spec = run.spec
    try:
        plans = [
            run.fleet.plan(run.host(number), call_of(spec, step, {}))
            for number, step in enumerate(spec.rungs[0].steps)
        ]
    except RemoteError as error:
        return Verified(Verdict.UNREADABLE, str(error))
    if left := [plan for plan in plans if plan.status != "nothing_to_do"]:
        return Verified(Verdict.FAILED, left[0].reason or f"still to do: {left[0].changes[0]}")
    return Verified(Verdict.HELD, " ".join(plan.reason for plan in plans))
