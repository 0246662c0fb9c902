"""The one plan that stands for all the plans of a rollout, in its request for approval."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from remediator.approvals.wording import change_lines, shown_parameters, undo_text
from remediator.ladder.spec import ROLLOUT, Spec
from remediator.model.base import canonical
from remediator.model.plans import Call, Plan
from remediator.model.scripts import OWN_SCRIPT
from remediator.model.text import counted, one_line
from remediator.model.times import format_duration, iso

EACH = "<each node>"


def of_all(
    spec: Spec, made: Mapping[str, Sequence[dict[str, Any]]], failed: Mapping[str, str]
) -> Plan | None:
    """`made` has the details of each target's `plan.made` records, and `failed` the reason of each
    dry run that failed. Returns None if there is no plan that an approval could cover."""
    assert spec.rollout
    targets = [member.target for member in spec.rollout.members]
    alike: dict[tuple[Any, ...], list[str]] = {}
    stakes: dict[tuple[int, str, str], None] = {}
    plans, digests = [], []
    for target in targets:
        for detail in made[target]:
            if offer := detail.get("offer"):
                plans.append(plan := Plan.model_validate(detail["plan"]))
                digests.append(offer["digest"])
                stakes |= {(offer["rung"], host, risk.value): None for host, risk in plan.risks}
                position = tuple(map(int, re.findall(r"\d+", offer["change"])))
                lines = _for_any_node(_lines(plan, detail["undo_after"]), target)
                alike.setdefault((position, *lines), []).append(target)
    if not plans:
        return None
    changes = [_terms(spec, targets)]
    for (_, *lines), sharing in sorted(alike.items(), key=lambda each: each[0][0]):
        where = "every node" if sharing == targets else ", ".join(sharing)
        changes += [f"On {where}: {lines[0]}", *(x.removeprefix("- ") for x in lines[1:])]
    machines = {
        x: y for plan in plans if plan.binding for x, y in plan.binding.destinations.items()
    }
    return Plan(
        host=spec.node,
        call=Call(action=ROLLOUT),
        script_hash="",
        status="change",
        changes=[*changes, "Machines: " + "; ".join(f"{x} is {y}" for x, y in machines.items())],
        risk=max((plan.highest_risk for plan in plans), key=lambda risk: risk.rank),
        data={"digests": digests, "stakes": list(map(list, stakes))},
        notes=[
            "Any plan that differs from these, or rests on an earlier result, is asked afresh.",
            *(f"The dry run on {x} did not succeed: {one_line(y)}" for x, y in failed.items()),
        ],
    )


def _terms(spec: Spec, targets: list[str]) -> str:
    terms = spec.rollout
    assert terms
    pause = f", {format_duration(terms.pause_between)} apart" if terms.pause_between else ""
    return (
        f"Run {spec.playbook.name} on {counted(len(targets), 'node')}, up to {terms.batch} at a"
        f" time{pause}, allowing {counted(terms.max_failures, 'failure')}, until"
        f" {iso(terms.deadline)}: {', '.join(targets)}."
    )


def _lines(plan: Plan, undo_after: float | None) -> list[str]:
    """All that a request for this one plan would show, but for its machine."""
    given = {} if plan.call.action == OWN_SCRIPT else shown_parameters(plan.call.parameters)
    first, *rest = change_lines(plan, undo_after)
    parameters = [f"Parameters: {canonical(given)}"] if given else []
    own = len(plan.changes)
    undo = [f"Undo: {undo_text(plan)}"] if plan.undo else []
    return [first, *rest[:own], *parameters, *undo, *rest[own:]]


def _for_any_node(lines: list[str], target: str) -> list[str]:
    """Plans that differ only in their node's name are then shown once."""
    name = re.compile(rf"(?<![\w.-]){re.escape(target)}(?![\w-])")
    return [name.sub(EACH, line) for line in lines]
