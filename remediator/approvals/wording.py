"""A plan in words, the same at the terminal, in notices and in the audit log."""

import json
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from remediator.ladder.spec import ROLLOUT, Spec
from remediator.model.plans import HTTP_REQUEST, Call, Cleanup, Plan
from remediator.model.scripts import OWN_SCRIPT, describe, files_of
from remediator.model.secrets import conceal
from remediator.model.text import clip, one_line
from remediator.model.times import format_duration

PARTS = {
    "rollback": "Its rollback:",
    "on_failure": "If the run fails:",
    "finally": "At the end of the run, however it ends:",
}


def what_is_wrong(spec: Spec) -> str:
    if spec.incident:
        firing = (f"The alert {one_line(x['name'])} has fired." for x in spec.incident.alerts)
        return spec.playbook.summary or next(firing, f"The trigger of {spec.playbook.name} holds.")
    started = f"{spec.actor} ran {spec.playbook.name} by hand." if spec.operator else ""
    return f"{started} {spec.playbook.summary}".strip()


def subject(spec: Spec) -> str:
    sort = "undo" if spec.undoes else spec.kind if spec.kind in ("cleanup", "rollout") else None
    name = f"the {sort} of {spec.playbook.name}" if sort else spec.playbook.name
    return f"{name}{f' ({spec.key})' if spec.key else ''} on {spec.target}"


def heading(plan: Plan) -> str:
    if plan.call.action == ROLLOUT:
        return f"Changes on several nodes, at up to {plan.risk} risk:"
    return f"Change on {plan.host} ({plan.call.action}, {plan.risk} risk):"


def change_lines(plan: Plan, undo_after: float | None = None) -> list[str]:
    """Everything that an approval is for."""
    lines = [heading(plan), *(f"- {change}" for change in plan.changes)]
    if plan.undo and undo_after is not None:
        lines.append(undo_line(undo_after))
    return [*lines, *cleanup_lines(plan)]


def gist(plan: Plan) -> str:
    """The plan in one line, for when all of it has been shown before."""
    given = plan.call.parameters
    if plan.call.action != OWN_SCRIPT or "file" not in given:
        return one_line(" ".join(plan.changes), 160)
    parameters = f" {_as_json(conceal(given['parameters']))}" if given.get("parameters") else ""
    return one_line(f"Run {given['file']}{parameters} on {plan.host}", 160)


def indented(lines: Iterable[str]) -> str:
    """The lines as one text, in which a script's own lines cannot pass for ours."""
    return "\n".join("\n    ".join(line.splitlines()) for line in lines)


def file_texts(plan: Plan) -> list[str]:
    """The lines of the plan and its cleanup that give the text of script files."""
    calls = [plan.call, *(step.call for step in plan.cleanup if step.hosts)]
    scripts = (x.parameters for x in calls if x.action == OWN_SCRIPT and files_of(x.parameters))
    return [describe(parameters, "")[-1] for parameters in scripts]


def without_files(plan: Plan) -> Plan:
    """The plan for a later audit record. Its hash names the files, and `plan.made` holds them."""

    def named(call: Call) -> Call:
        kept = {key: x for key, x in call.parameters.items() if key != "contents"}
        return call.model_copy(update={"parameters": kept}) if call.action == OWN_SCRIPT else call

    texts = file_texts(plan)
    return plan.model_copy(
        update={
            "call": named(plan.call),
            "changes": [change for change in plan.changes if change not in texts],
            "cleanup": [x.model_copy(update={"call": named(x.call)}) for x in plan.cleanup],
        }
    )


def cleanup_parts(plan: Plan) -> list[tuple[str, list[str]]]:
    """The heading of each part of the plan's cleanup, with its changes. No file is shown twice."""
    parts, texts, shown = [], set(file_texts(plan)), set(plan.changes)
    for part, steps in groupby(plan.cleanup, key=lambda step: step.part):
        lines: list[str] = []
        for line in (line for step in steps for line in _cleanup_step(step)):
            if line not in texts & shown:
                lines.append(line)
                shown.add(line)
        parts.append((PARTS[part], lines))
    return parts


def cleanup_lines(plan: Plan) -> list[str]:
    return [x for head, lines in cleanup_parts(plan) for x in (head, *(f"- {y}" for y in lines))]


def _cleanup_step(step: Cleanup) -> list[str]:
    call, place = step.call, " or ".join(step.hosts)
    when = f", if {' and '.join(step.when)}" if step.when else ""
    if not step.hosts:
        return [f"{call.action}{when}. It rests on a later result, so it is not approved here."]
    place += f" ({step.risk} risk{when})"
    if call.action == OWN_SCRIPT:
        return describe(call.parameters, place)
    given = shown_parameters(call.parameters)
    return [f"{call.action} on {place}" + (f": {_as_json(given)}" if given else "")]


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def undo_line(undo_after: float) -> str:
    return f"It is put back by itself after {format_duration(undo_after)}."


def shown_parameters(parameters: dict[str, Any]) -> dict[str, Any]:
    """The parameters to show people: secrets are masked, and the script and empty ones left out."""
    given = conceal(parameters).items()
    return {
        name: x
        for name, x in given
        if name not in ("script", "contents") and x not in ("", None, [], {})
    }


def fine_print(plan: Plan) -> list[str]:
    return [*parameter_lines(plan), *binding_lines(plan)]


def parameter_lines(plan: Plan) -> list[str]:
    """A script's parameters are among its changes already."""
    given = {} if plan.call.action == OWN_SCRIPT else shown_parameters(plan.call.parameters)
    return [f"Parameters: {_as_json(given)}"] if given else []


def binding_lines(plan: Plan) -> list[str]:
    """Lines for what an approval covers besides the changes: the machine, undo and script hash."""
    if plan.call.action == ROLLOUT:
        return []  # They differ by node, and so are among its changes.
    destination = None if plan.call.action == HTTP_REQUEST else plan.destination
    return [
        *([f"Machine: {destination}"] if destination else []),
        *([f"Undo: {undo_text(plan)}"] if plan.undo else []),
        f"Script SHA-256: {plan.script_hash[:16]}",
    ]


def undo_text(plan: Plan) -> str:
    return clip("; ".join(f"{x.action} {_as_json(conceal(x.parameters))}" for x in plan.undo), 300)
