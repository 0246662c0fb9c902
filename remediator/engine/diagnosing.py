"""Runs `read_only` steps, and collects a step's files. Neither needs a lock or a receipt."""

from remediator.engine.run import Run
from remediator.ladder import policy, steps
from remediator.ladder.state import Diagnosed, NotRun, PhaseResult, Refused
from remediator.model.calls import Collect, Collected, Diagnose
from remediator.model.plans import Result, Status


def diagnose(run: Run) -> PhaseResult | None:
    spec, state, plan = run.spec, run.state, run.state.plan
    assert plan
    id, named = state.operation_id(spec), f"{run.label}: {steps.title(spec, state)} on {plan.host}"
    if answer := run.take("diagnose", Result):
        worked = answer.status is Status.APPLIED
        run.record(
            "step.read" if worked else "step.failed",
            f"{named} has read, and changed nothing" if worked else f"{named}: {answer.summary}",
            node=plan.host,
            detail={"step": id, "id": state.current(spec).id, "result": answer.as_json()},
        )
        run.remember(result=answer)
    if result := run.state.wait.result:
        return Diagnosed(result) if has_collected(run, id, plan.host) else None
    if "diagnose" not in run.calls:
        if not policy.may_read(run.site, spec, state.rung, plan.host):
            return _forbidden(run, plan.host)
        detail = {"step": id, "plan": plan.as_json()}
        summary = f"{named} is `read_only`, so it runs with no approval"
        run.record("step.reading", summary, node=plan.host, detail=detail)
        run.call(Diagnose(id=id, plan=plan, timeout=run.timeout))
    run.wait(f"{plan.call.action} to finish reading on {plan.host}")
    return None


def _forbidden(run: Run, host: str) -> PhaseResult:
    why = f"{steps.title(run.spec, run.state)} is not run, as the policy forbids it on {host}"
    run.record("step.skipped", f"{run.label}: {why}", node=host)
    return NotRun(why) if run.spec.dry_run else Refused("rung-mode", why, "next_rung")


def has_collected(run: Run, id: str, host: str) -> bool:
    """Whether the step's `collect` is over. If not, the run waits for it."""
    paths = run.state.current(run.spec).collect
    if not paths or run.row.cancelled_by:
        return True
    if answer := run.take("collect", Collected):
        run.record("step.collected", answer.summary, node=host, detail={"step": id})
        return True
    run.call(Collect(id=id, node=host, paths=paths))
    run.wait(f"files to be collected from {host}")
    return False
