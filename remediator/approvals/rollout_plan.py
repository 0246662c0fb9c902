"""The one plan that stands for all the plans of a rollout, in its request for approval."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from math import inf
from typing import Any, NamedTuple

from remediator.approvals import wording
from remediator.ladder.spec import ROLLOUT, Spec
from remediator.model.plans import Call, Plan
from remediator.model.text import counted, one_line
from remediator.model.times import format_duration, iso

EACH = "<each node>"


class _Offer(NamedTuple):
    """One node's plan of one step, from its dry run."""

    target: str
    plan: Plan
    undo_after: float | None
    digest: str
    rung: int
    change: str


def of_all(
    spec: Spec, made: Mapping[str, Sequence[dict[str, Any]]], failed: Mapping[str, str]
) -> Plan | None:
    """`made` has the details of each target's `plan.made` records, and `failed` the reason of each
    dry run that failed. Returns None if there is no plan that an approval could cover."""
    assert spec.rollout
    targets = [member.target for member in spec.rollout.members]
    offered = [
        _Offer(target, Plan.model_validate(x["plan"]), x["undo_after"], **x["offer"])
        for target in targets
        for x in made[target]
        if "offer" in x
    ]
    if not offered:
        return None
    plans = [each.plan for each in offered]
    stakes = {(x.rung, host, risk.value): None for x in offered for host, risk in x.plan.risks}
    texts = dict.fromkeys(text for plan in plans for text in wording.file_texts(plan))
    changes = [_terms(spec, targets), *_steps(offered, targets, texts), *texts]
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
        data={"digests": [each.digest for each in offered], "stakes": list(map(list, stakes))},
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


def _steps(offered: Sequence[_Offer], targets: list[str], texts: Container[str]) -> Iterator[str]:
    """Each step in order, and then the cleanup. Plans that differ only by node are shown once."""
    alike: dict[tuple[tuple[float, ...], str], dict[str, str]] = {}
    for offer in offered:
        own = re.compile(rf"(?<![\w.-]){re.escape(offer.target)}(?![\w-])")
        for position, head, lines in _entries(offer):
            text = "\n".join(
                [head, *(line for line in lines if line.removeprefix("  ") not in texts)]
            )
            alike.setdefault((position, own.sub(EACH, text)), {})[offer.target] = text
    for (_, general), sharing in sorted(alike.items(), key=lambda each: each[0][0]):
        only = "" if list(sharing) == targets else f"Only for {', '.join(sharing)}: "
        first, *others = sharing.values()
        yield only + (general if others else first)


def _entries(offer: _Offer) -> Iterator[tuple[tuple[float, ...], str, list[str]]]:
    """All that a request for this one plan would show, but for its machine."""
    plan, parts = offer.plan, dict(wording.cleanup_parts(offer.plan))
    lines = [*plan.changes, *wording.parameter_lines(plan)]
    if plan.undo:
        timed = [] if offer.undo_after is None else [wording.undo_line(offer.undo_after)]
        lines += [f"Undo: {wording.undo_text(plan)}", *timed]
    if rollback := parts.pop(wording.PARTS["rollback"], None):
        lines += [wording.PARTS["rollback"], *(f"  {line}" for line in rollback)]
    yield tuple(map(int, re.findall(r"\d+", offer.change))), wording.heading(plan), lines
    for head, steps in parts.items():
        yield (inf, list(wording.PARTS.values()).index(head)), head, steps
