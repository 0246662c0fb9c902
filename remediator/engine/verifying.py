"""The phases that wait on readings or on the clock: grace, back_off and verify."""

from remediator.engine.measurement import Measurement
from remediator.engine.planning import ASK_AGAIN, is_worth_asking_again
from remediator.engine.run import Run
from remediator.ladder.spec import call_of
from remediator.ladder.state import PhaseResult, Proceed, Verified
from remediator.model import templates
from remediator.model.calls import MakePlans, Plans
from remediator.model.outcomes import Verdict
from remediator.model.times import format_duration, iso
from remediator.store import operations


def held(run: Run, measurement: Measurement) -> Verified | None:
    verifier = measurement.verifier
    return Verified(Verdict.HELD, verifier.describe()) if verifier.holds(run.now) else None


def has_passed_by_itself(run: Run) -> Verified | None:
    """A result if the fault has cleared without a change. Otherwise schedules the next reading."""
    measurement, _ = run.measure()
    if not (passed := held(run, measurement)):
        run.keep_measuring(measurement)
    return passed


def grace(run: Run) -> PhaseResult | None:
    spec = run.spec
    assert spec.incident
    seconds = templates.duration(spec.playbook.grace, spec.context)
    if run.is_first("began"):
        run.record("grace.began", f"Giving it {format_duration(seconds)} to pass by itself")
    until = spec.incident.opened_at + seconds
    if run.now >= until:
        return Proceed()
    if not (passed := has_passed_by_itself(run)):
        run.wait(f"the fault to pass by itself, until {iso(until)}", until)
    return passed


def back_off(run: Run) -> PhaseResult | None:
    retry = run.state.current(run.spec).retry
    assert retry
    until = run.state.wait.until or run.now + run.duration(retry.wait)
    if run.now >= until:
        return Proceed()
    run.remember(until=until)
    run.wait(f"its next attempt, at {iso(until)}", until)
    return None


def verify(run: Run) -> PhaseResult | None:
    spec = run.spec
    if not (fact := _plan_undo_again(run) if spec.undoes else _measure(run)):
        run.wait(f"{spec.target} to show whether it has worked")
        return None
    detail = {"rung": spec.rungs[run.state.rung].name, "verdict": fact.verdict}
    run.record(f"verify.{fact.verdict}", fact.reading, detail=detail)
    if fact.verdict is Verdict.FAILED:
        operations.unlock(run.tx, spec.id, spec.unit)
    return fact


def _measure(run: Run) -> Verified | None:
    if run.is_first("began"):
        run.record("verify.began", "Measuring whether it is healthy")
    measurement, reading = run.measure()
    if reading and (verdict := measurement.verifier.verdict(run.now)):
        # Without "wanted", a condition that was not met reads as a statement of fact.
        wanted = "" if verdict is Verdict.HELD else "wanted "
        return Verified(verdict, wanted + measurement.verifier.describe())
    run.keep_measuring(measurement, by=measurement.verifier.deadline)
    return None


def _plan_undo_again(run: Run) -> Verified | None:
    """Verify an undo by planning it again. It has worked if the plans find nothing to do."""
    answer = run.take("plan", Plans)
    if answer is None or (answer.error is not None and is_worth_asking_again(run, answer)):
        steps = enumerate(run.spec.rungs[0].steps)
        calls = [(run.place(number), call_of(run.spec, step, {})) for number, step in steps]
        run.call(MakePlans(calls=calls), run.now + ASK_AGAIN if answer else None)
        return None
    if answer.error is not None:
        return Verified(Verdict.UNREADABLE, answer.error)
    if left := [plan for plan in answer.plans if plan.status != "nothing_to_do"]:
        return Verified(Verdict.FAILED, left[0].reason or f"still to do: {left[0].changes[0]}")
    found = " ".join(plan.reason for plan in answer.plans)
    return Verified(Verdict.HELD, f"Checked after the undo: {found}")
