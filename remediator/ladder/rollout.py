"""The decisions of a rollout: which nodes go next, when it stops, and what its approval covers."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from remediator.ladder import steps
from remediator.ladder.guards import TEMPORARY
from remediator.ladder.spec import Member, Rollout, Spec
from remediator.ladder.state import State, Stopped
from remediator.model.base import canonical, sha256
from remediator.model.outcomes import Outcome
from remediator.model.plans import Plan
from remediator.model.text import counted


class Ended(NamedTuple):
    """How one node's run ended."""

    outcome: Outcome
    blocked_by: str | None = None
    owes: bool = False
    refused_as: Outcome | None = None


def member_of(spec: Spec) -> Member:
    return Member(
        node=spec.node,
        target=spec.target,
        unit=spec.unit,
        contexts=[spec.context, *(rung.context for rung in (*spec.rungs, *spec.cleanup))],
        may_need=spec.may_need,
    )


def run_for(spec: Spec, member: Member, id: str, *, dry_run: bool) -> Spec:
    """One node's run, from the playbook and the vars as they were when the rollout began."""
    assert spec.rollout
    pairs = zip([*spec.rungs, *spec.cleanup], member.contexts[1:], strict=True)
    rungs = [rung.model_copy(update={"context": context}) for rung, context in pairs]
    own = {
        "id": id,
        "kind": "manual",
        "dry_run": dry_run,
        "context": member.contexts[0],
        "rungs": rungs[: len(spec.rungs)],
        "cleanup": rungs[len(spec.rungs) :],
        "parent": spec.id,
        "begin_by": spec.rollout.deadline,
        "rollout": None,
    }
    return spec.model_copy(update=own | member.model_dump(exclude={"contexts"}))


def offer(spec: Spec, state: State, plan: Plan) -> dict[str, Any] | None:
    """What names a node's plan in its rollout's approval, or None if that cannot cover it.

    It cannot if the plan rests on a result: an earlier step's, or that a rung did not help.
    """
    later_rung = state.obstructed or state.after_a_fix
    if plan.status != "change" or state.is_cleaning or later_rung:
        return None
    if steps.rests_on_results(spec, state):
        return None
    bound = plan.binding.as_stored() if plan.binding else None
    digest = sha256(canonical([spec.target, state.change, plan.fingerprint, bound]))
    return {"digest": digest, "rung": state.rung, "change": state.change}


def waiting(rollout: Rollout, ended: Mapping[str, Ended]) -> list[Member]:
    """The members that are still to go. A cluster that has lost one member keeps its others."""
    failed = {x.unit for x in rollout.members if _has_failed(ended.get(x.target))}
    return [x for x in rollout.members if x.target not in ended and x.unit not in failed]


def _has_failed(ended: Ended | None) -> bool:
    return ended is not None and ended.outcome.exit_code != 0


def next_batch(members: Sequence[Member], size: int) -> list[Member]:
    """The first members, with never two of one cluster."""
    first: dict[str, Member] = {}
    for member in members:
        first.setdefault(member.unit, member)
    return list(first.values())[:size]


def why_stop(rollout: Rollout, ended: Mapping[str, Ended]) -> Stopped | None:
    """Why no further batch may begin. `max_failures` excuses only a node's own failure."""
    for target, run in ended.items():
        if run.outcome is Outcome.UNKNOWN:
            return Stopped(
                Outcome.UNKNOWN, f"It stopped, because the result on {target} is unknown."
            )
    for target, run in ended.items():
        outcome = run.refused_as or run.outcome
        if outcome.is_by_people or run.blocked_by in TEMPORARY:
            return Stopped(run.outcome, f"It stopped, because the run on {target} is {outcome}.")
        if run.owes:
            return Stopped(Outcome.BLOCKED, f"It stopped, because {target} still owes its cleanup.")
    failed = [run for run in ended.values() if _has_failed(run)]
    if len(failed) <= rollout.max_failures:
        return None
    allowed = f"and --max-failures is {rollout.max_failures}"
    why = f"It stopped, because {counted(len(failed), 'node')} did not succeed, {allowed}."
    return Stopped(_worst(failed), why)


def _worst(failed: Sequence[Ended]) -> Outcome:
    return min((run.outcome for run in failed), key=lambda outcome: outcome.exit_code)


def finished(rollout: Rollout, ended: Mapping[str, Ended]) -> Stopped:
    """How a rollout ends when no node is left to go."""
    failed = [run for run in ended.values() if _has_failed(run)]
    done = f"{len(ended) - len(failed)} of {counted(len(rollout.members), 'node')} succeeded."
    if failed:
        return Stopped(_worst(failed), done)
    outcomes = {run.outcome for run in ended.values()}
    if Outcome.PLANNED in outcomes:
        return Stopped(Outcome.PLANNED, "Only planned: nothing was changed.")
    return Stopped(outcomes.pop() if len(outcomes) == 1 else Outcome.DONE, done)
