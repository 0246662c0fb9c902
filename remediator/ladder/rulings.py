"""The small decisions around a run, which the daemon and playbook tests must make alike."""

from collections.abc import Iterable
from typing import Any

from remediator.config.playbook import Step
from remediator.config.settings import Terms
from remediator.ladder.guards import MOVE
from remediator.ladder.spec import Cause, Spec
from remediator.ladder.state import State
from remediator.model.facts import Event, Match
from remediator.model.outcomes import Outcome
from remediator.model.plans import Call, Plan
from remediator.model.times import iso

EVENTS_KEPT = 50
# An approved plan may wait as long as its approval could, and at least this long.
LEAST_PATIENCE = 600.0
HEALTHY = (Outcome.RESOLVED, Outcome.MITIGATED, Outcome.DONE, Outcome.NOTHING_TO_DO)
# Even with no `verify`, these leave the incident open, lest the same question come straight back.
_AWAIT_A_PERSON = (Outcome.DENIED, Outcome.EXPIRED, Outcome.UNKNOWN, Outcome.BLOCKED)


def cause_of(match: Match, id: str, opened_at: float, evidence: Iterable[str] = ()) -> Cause:
    return Cause(
        id=id,
        key=match.key,
        opened_at=opened_at,
        scheduled=match.scheduled,
        routine=match.routine,
        events=[_for_templates(event) for event in match.events[-EVENTS_KEPT:]],
        evidence=list(evidence),
    )


def _for_templates(event: Event) -> dict[str, Any]:
    seen = {key: getattr(event, key) for key in ("log", "source", "id", "level", "computer")}
    return seen | {"time": iso(event.time), "params": list(event.params), "message": event.message}


def at_stated_risk(step: Step, plan: Plan) -> Plan:
    """A step states its script's risk, and can only raise any other action's."""
    if step.risk and (step.action == "powershell" or step.risk.rank > plan.risk.rank):
        return plan.model_copy(update={"risk": step.risk})
    return plan


def has_choice_of_node(spec: Spec, call: Call, members: int) -> bool:
    return call.action == MOVE and spec.incident is not None and members >= 3


def avoiding(call: Call, left: Iterable[tuple[str, float]]) -> Call:
    """Have a move choose a node that the fail-back guard will allow."""
    avoid = sorted({*call.parameters.get("avoid", []), *(node for node, _ in left)})
    return Call(action=call.action, parameters=call.parameters | {"avoid": avoid})


def needs_approval(spec: Spec, plan: Plan, terms: Terms) -> bool:
    # A timed undo was approved with the change that it puts back.
    return spec.kind != "timed_undo" and plan.risk.rank > terms.unattended.rank


def patience(terms: Terms) -> float:
    """How long an approved plan may wait to be applied."""
    return max(terms.approval_timeout, LEAST_PATIENCE)


def may_pass_by_itself(spec: Spec, state: State) -> bool:
    """Routine work, and a rung that has begun, go on whatever the probe reads."""
    fault = spec.incident and not spec.incident.routine
    return bool(fault and spec.playbook.verify and not state.touched)


def closes_incident(spec: Spec, state: State) -> bool:
    """Whether the incident closes as its run ends."""
    if spec.incident and spec.incident.scheduled:
        return True
    if spec.playbook.verify:
        return state.outcome in HEALTHY
    spent = state.blocked_by in ("cooldown", "recurrence", "budget")
    return spent or state.outcome not in _AWAIT_A_PERSON
