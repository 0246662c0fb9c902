"""The phases that wait on readings or on the clock: grace, wait, back_off and verify."""

from remediator.detect.playbook import Verify
from remediator.engine import alerting
from remediator.engine.measurement import Measurement
from remediator.engine.planning import ASK_AGAIN, is_worth_asking_again
from remediator.engine.run import Run
from remediator.ladder.state import PhaseResult, Proceed, Stopped, Verified, Waited
from remediator.model import templates
from remediator.model.calls import MakePlans, Plans
from remediator.model.outcomes import Verdict
from remediator.model.plans import Call
from remediator.model.times import format_duration, iso


def held(run: Run, measurement: Measurement) -> Verified | Stopped | None:
    verifier = measurement.verifier
    if not verifier.holds(run.now):
        return None
    passed = Verified(Verdict.HELD, verifier.describe(), verifier.is_hearsay(run.now))
    return alerting.why_unverifiable(run, verifier) or passed


def has_passed_by_itself(run: Run) -> Verified | Stopped | None:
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


def wait(run: Run) -> PhaseResult | None:
    step = run.state.current(run.spec)
    if run.spec.dry_run:
        what = format_duration(run.duration(step.wait)) if step.wait else "for its condition"
        run.record("step.waiting", f"{run.label}: would wait {what}")
        return Waited()
    if step.wait_until:
        return _wait_until(run, step.wait_until)
    until = run.state.wait.until or run.now + run.duration(step.wait or "0")
    if run.now >= until:
        return Waited()
    if run.is_first("began"):
        run.record("step.waiting", f"{run.label}: waiting {format_duration(until - run.now)}")
    run.remember(until=until)
    run.wait(f"the end of its `wait`, at {iso(until)}", until)
    return None


def _wait_until(run: Run, condition: Verify) -> Waited | None:
    """A controller that takes the run over measures afresh, and so gives it the whole timeout."""
    measurement, reading = run.measure(condition)
    verifier, place = measurement.verifier, run.place()
    deadline, allowed = measurement.began + verifier.timeout, format_duration(verifier.timeout)
    if run.is_first("began"):
        run.record("step.waiting", f"{run.label}: waiting up to {allowed} for {place} to be ready")
    if verifier.holds(run.now):
        run.record("step.waited", f"{run.label}: {verifier.describe()}")
        return Waited()
    if reading and run.now >= deadline:
        return Waited(f"`wait_until` did not hold within {allowed}: wanted {verifier.describe()}")
    run.keep_measuring(measurement, by=deadline)
    run.wait(f"its `wait_until` to hold on {place}, until {iso(deadline)}")
    return None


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
    if isinstance(fact, Stopped):
        return fact
    detail: dict[str, object] = {"rung": run.label, "verdict": fact.verdict}
    if fact.hearsay:
        detail["measured"] = False
    run.record(f"verify.{fact.verdict}", fact.reading, detail=detail)
    if fact.verdict is Verdict.FAILED:
        run.release_lock()
    return fact


def _measure(run: Run) -> Verified | Stopped | None:
    measurement, reading = run.measure()
    verifier = measurement.verifier
    if unverified := alerting.why_unverifiable(run, verifier):
        return unverified
    if run.is_first("began"):
        waiting = "Waiting for the sender to say that the alert has resolved"
        run.record(
            "verify.began", "Measuring whether it is healthy" if verifier.reads_nodes else waiting
        )
    if (reading or not verifier.reads_nodes) and (verdict := verifier.verdict(run.now)):
        # Without "wanted", a condition that was not met reads as a statement of fact.
        wanted = "" if verdict is Verdict.HELD else "wanted "
        return Verified(verdict, wanted + verifier.describe(), verifier.is_hearsay(run.now))
    run.keep_measuring(measurement, by=measurement.verifier.deadline)
    return None


def _plan_undo_again(run: Run) -> Verified | None:
    """Verify an undo by planning it again. It has worked if the plans find nothing to do."""
    spec, answer = run.spec, run.take("plan", Plans)
    # A playbook's `rollback`, such as a script or a restart, would always find something to do.
    steps = [x for x in enumerate(spec.rungs[0].steps) if not spec.is_rollback(x[0])]
    if not steps:
        return Verified(Verdict.HELD, "Each `rollback` has run.")
    if answer is None or (answer.error is not None and is_worth_asking_again(run, answer)):
        calls = [run.to_plan(Call(action=x.action, parameters=x.with_), at) for at, x in steps]
        run.call(MakePlans(calls=calls), run.now + ASK_AGAIN if answer else None)
        return None
    if answer.error is not None:
        return Verified(Verdict.UNREADABLE, answer.error)
    if left := [plan for plan in answer.plans if plan.status != "nothing_to_do"]:
        return Verified(Verdict.FAILED, left[0].reason or f"still to do: {left[0].changes[0]}")
    found = " ".join(plan.reason for plan in answer.plans)
    return Verified(Verdict.HELD, f"Checked after the undo: {found}")
