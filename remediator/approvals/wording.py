"""A plan in words, the same at the terminal, in notices and in the audit log."""

import json
from typing import Any

from remediator.ladder.spec import Spec
from remediator.model.plans import Plan
from remediator.model.secrets import conceal
from remediator.model.text import clip
from remediator.model.times import format_duration


def what_is_wrong(spec: Spec) -> str:
    if spec.incident:
        return spec.playbook.summary or f"The trigger of {spec.playbook.name} holds."
    started = f"{spec.actor} ran {spec.playbook.name} by hand." if spec.operator else ""
    return f"{started} {spec.playbook.summary}".strip()


def subject(spec: Spec) -> str:
    name = f"the undo of {spec.playbook.name}" if spec.undoes else spec.playbook.name
    return f"{name}{f' ({spec.key})' if spec.key else ''} on {spec.target}"


def change_lines(plan: Plan, undo_after: float | None = None) -> list[str]:
    """Everything that an approval is for."""
    lines = [
        f"Change on {plan.host} ({plan.call.action}, {plan.risk} risk):",
        *(f"- {change}" for change in plan.changes),
    ]
    if plan.undo and undo_after is not None:
        lines.append(undo_line(undo_after))
    return lines


def undo_line(undo_after: float) -> str:
    return f"It is put back by itself after {format_duration(undo_after)}."


def shown_parameters(parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters to show people: secrets are masked, and the script and empty ones left out."""
    given = conceal(parameters).items()
    return {name: x for name, x in given if name != "script" and x not in ("", None, [], {})}


def fine_print(plan: Plan) -> list[str]:
    given = shown_parameters(plan.call.parameters)
    parameters = [f"Parameters: {json.dumps(given, ensure_ascii=False)}"] if given else []
    return [*parameters, *binding_lines(plan)]


def binding_lines(plan: Plan) -> list[str]:
    """Lines for what an approval covers besides the changes: the machine, undo and script hash."""
    destination = plan.destination
    undo = (
        f"{x.action} {json.dumps(conceal(x.parameters), ensure_ascii=False)}" for x in plan.undo
    )
    return [
        *([f"Machine: {destination}"] if destination else []),
        *([f"Undo: {clip('; '.join(undo), 300)}"] if plan.undo else []),
        f"Script SHA-256: {plan.script_hash[:16]}",
    ]
