"""Builds the jobs that plan an action, apply it or read a probe, and parses their answers."""

import json
import math
import re
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from remediator.actions.declaration import Action
from remediator.config.inventory import Node
from remediator.config.site import Site
from remediator.model import secrets
from remediator.model.facts import Probe, Sample
from remediator.model.plans import Call, Plan, Result, Risk
from remediator.model.references import MARK, Reference, has_look_alike
from remediator.model.scripts import OWN_SCRIPT, describe, hash_of
from remediator.model.text import clip, one_line
from remediator.remote import own_scripts
from remediator.remote.errors import Failed, NotSent, RemoteError
from remediator.remote.jobs import (
    OUTPUT_LIMIT,
    ScriptJob,
    definition_job,
    gateway_refusal,
    shared_vars,
)
from remediator.remote.session import Output

LONGEST_PLAN = 1_000_000


def _action(site: Site, call: Call) -> Action:
    if call.action not in site.catalogue.actions:
        raise NotSent(f"There is no action named {call.action}.")
    return site.catalogue.actions[call.action]


def script_hash(site: Site, call: Call) -> str:
    if call.action == OWN_SCRIPT:
        return hash_of(call.parameters)
    return _action(site, call).script_hash


def local_plan(site: Site, node: Node, call: Call) -> Plan | None:
    """The plan, if it can be made without asking the node. Otherwise None."""
    own = call.action == OWN_SCRIPT
    runs_on = call.parameters.get("runs_on") if own else _action(site, call).declaration.runs_on
    head = {"host": node.name, "call": call, "script_hash": script_hash(site, call)}
    if refusal := gateway_refusal(node, "The script" if own else call.action, runs_on):
        return Plan.model_validate(head | {"status": "cannot", "reason": refusal})
    if not own:
        return None
    place = f"{node.via}, the gateway of {node.name}" if node.via else node.name
    changes = describe(call.parameters, place)
    return Plan.model_validate(head | {"status": "change", "changes": changes, "risk": Risk.HIGH})


def unmet(plan: Plan, reason: str) -> Plan:
    """The plan of an own script, once the node has said that it lacks what the script requires."""
    return Plan(
        host=plan.host,
        call=plan.call,
        script_hash=plan.script_hash,
        status="cannot",
        reason=one_line(reason, 2000),
    )


def plan_job(site: Site, node: Node, call: Call) -> ScriptJob:
    action = _action(site, call)
    request = {"Scripts": {"plan": action.scripts["plan"]}, "Risk": action.declaration.risk.value}
    parts = ("planning", "plan")
    return definition_job(site.inventory, node, parts, action, call.parameters, **request)


def read_plan(site: Site, node: Node, call: Call, answer: dict[str, Any]) -> Plan:
    # A long plan is refused, not truncated, because an approval covers exactly what was shown.
    if len(json.dumps(answer, ensure_ascii=False)) > LONGEST_PLAN:
        raise Failed(f"plan.ps1 of {call.action} returned over {LONGEST_PLAN:,} characters.")
    answer = {key.lower(): value for key, value in answer.items()}
    fields = {"host": node.name, "call": call, "script_hash": script_hash(site, call)}
    fields |= {key: answer[key] for key in ("notes", "evidence")}
    if reason := answer.get("cannot") or answer.get("nothing"):
        status = "cannot" if answer.get("cannot") else "nothing_to_do"
        fields |= {"status": status, "reason": reason}
    elif has_look_alike(answer["undo"]):
        raise Failed(f"plan.ps1 of {call.action} returned an undo with the reserved key `{MARK}`.")
    else:
        fields |= {key: answer[key] for key in ("changes", "risk", "data")}
        undo = _restore_references(answer["undo"], _secrets_sent(site, node, call))
        fields |= {"status": "change", "undo": undo}
    try:
        return Plan.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        wrong = f"its {fault['loc'][0]} is wrong: {fault['msg']}"
        raise Failed(f"plan.ps1 of {call.action} returned a plan, but {wrong}.") from None


def _secrets_sent(site: Site, node: Node, call: Call) -> set[str]:
    return set(secrets.names_in([call.parameters, shared_vars(site.inventory, node)]))


def _restore_references(value: Any, sent: set[str]) -> Any:
    """Turn each `${NAME}` that the node put in an undo to mask a secret back into a reference.

    A node masks only the secrets that were `sent` to it. Any other `${NAME}` is literal text.
    """
    if isinstance(value, dict):
        return {key: _restore_references(item, sent) for key, item in value.items()}
    if isinstance(value, list):
        return [_restore_references(item, sent) for item in value]
    if isinstance(value, str) and sent:
        parts = re.split(rf"\$\{{({'|'.join(map(re.escape, sent))})\}}", value)
        return Reference(parts) if len(parts) > 1 else value
    return value


def apply_job(site: Site, node: Node, plan: Plan, id: str) -> ScriptJob:
    """`id` is that of the operation, or of the attempt at a `read_only` step."""
    call = plan.call
    if call.action == OWN_SCRIPT:
        return own_scripts.step_job(site.inventory, node, call.parameters, id)
    action = _action(site, call)
    approved = {
        "changes": plan.changes,
        "data": plan.data,
        "undo": secrets.conceal(
            [{"action": x.action, "parameters": x.parameters} for x in plan.undo]
        ),
        "risks": [risk.value for risk in Risk if risk.rank <= plan.risk.rank],
    }
    request: dict[str, Any] = {"Scripts": action.scripts, "Risk": action.declaration.risk.value}
    request["Value"] = own_scripts.VALUE_LIMITS
    parts = ("planning", "value", "apply", "folder", "receipt")
    return definition_job(
        site.inventory, node, parts, action, call.parameters, Approved=approved, **request
    )


def read_result(site: Site, node: Node, call: Call, answer: dict[str, Any]) -> Result:
    # The node has already truncated the output of a playbook's own script, with a longer marker.
    if "output" not in answer:
        answer = answer | {"summary": clip(answer["summary"], OUTPUT_LIMIT)}
    if has_look_alike(answer.get("value")):
        summary = f"{answer['summary']} Its `value` is dropped: the key `{MARK}` is reserved."
        answer = answer | {"summary": summary, "value": None, "value_dropped": True}
    undo, fault = answer.get("undo"), f"has the reserved key `{MARK}`"
    if not has_look_alike(undo):
        undo = _restore_references(undo, _secrets_sent(site, node, call))
        try:
            return Result.model_validate(answer | {"undo": undo})
        except ValidationError:
            fault = "is not a list of calls"
    summary = f"{answer['summary']} (apply.ps1 returned an undo that {fault}.)"
    return Result(status=answer["status"], summary=summary)


def probe_job(site: Site, node: Node, probe: Probe, *, part: str = "run") -> ScriptJob:
    if probe.script is not None:
        if refusal := gateway_refusal(node, probe.name, "gateway" if probe.on_gateway else "node"):
            raise NotSent(refusal)
        keys = probe.options | {"script": probe.script, "parameters": probe.parameters}
        return own_scripts.probe_job(site.inventory, node, keys)
    if not (definition := site.catalogue.probes.get(probe.name)):
        raise NotSent(f"There is no probe named {probe.name}.")
    if refusal := gateway_refusal(node, probe.name, definition.declaration.runs_on):
        raise NotSent(refusal)
    script = definition.scripts["read"]
    return definition_job(
        site.inventory, node, (part,), definition, probe.parameters, Script=script
    )


def sample_of(node: str, probe: Probe, began: float, read: Callable[[], Output]) -> Sample:
    """The node's sample. It is unknown if `read` raises `RemoteError`, or gives no number."""
    try:
        value, detail = read_sample(read().value)
    except RemoteError as error:
        return Sample(node, node, probe.key, began, None, one_line(str(error), 1000))
    return Sample(node, node, probe.key, began, value, one_line(detail, 1000))


def read_sample(output: list[Any]) -> tuple[float, str]:
    """A probe's value and detail."""
    value: Any = output[0] if len(output) == 1 else output
    detail = ""
    if isinstance(value, dict):
        reading = {key.lower(): item for key, item in value.items()}
        value, detail = reading.get("value"), str(reading.get("detail") or "")
    try:
        if math.isfinite(number := float(value)):
            return number, detail
    except (TypeError, ValueError):
        pass
    got = one_line(json.dumps(value, ensure_ascii=False), 100) if output else "nothing"
    raise Failed(detail or f"The probe must return one number, and returned {got}.")
