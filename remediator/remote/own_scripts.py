"""Builds the jobs that check and run a playbook's own script, for a step or for a probe."""

import math
import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from remediator.config.inventory import Inventory, Node
from remediator.model.errors import UserError
from remediator.model.scripts import files_of, has_requirements, ok_exit_codes, text_of
from remediator.remote import step_log
from remediator.remote.errors import NotSent
from remediator.remote.jobs import ScriptJob, join_scripts, script_job, taking_over

VALUE_LIMITS = {"Depth": 6, "Size": 250_000, "Items": 5000, "Seconds": 10}
"""For `value`: its levels, its characters, the objects output, and the time to read them."""


def requirements_job(keys: Mapping[str, Any]) -> ScriptJob | None:
    """A job that says why the node cannot run the script, or None if it has no `#Requires`."""
    if not has_requirements(keys):
        return None
    return ScriptJob(("requires", "plan_own"), {"Requires": text_of(keys)})


def step_job(inventory: Inventory, node: Node, keys: Mapping[str, Any], id: str) -> ScriptJob:
    parts = ("folder", "running", "log", "value", "apply_own", "receipt")
    job = _job(inventory, node, keys, parts, Log=step_log.request(id), Value=VALUE_LIMITS)
    return replace(job, begun=threading.Event())


def warm_up_job(receipt_dir: str | None, shell: str) -> ScriptJob:
    """A step that does nothing, sent as a change is. It leaves no receipt and no log."""
    job = _empty_step()
    receipt = {"Receipt": f"warm-up-{shell}.receipt", "ReceiptDir": receipt_dir, "Claim": "{}"}
    return replace(job, request=job.request | receipt | taking_over(""))


@cache
def _empty_step() -> ScriptJob:
    node = Node(name="none", address="invalid")
    keys = {"script": "param($Nothing) $Nothing.Length", "parameters": {"Nothing": ""}}
    job = step_log.without_file(step_job(Inventory({node.name: node}), node, keys, ""))
    return replace(job, request=job.request | {"Mode": "warm_up", "Expires": math.inf}, begun=None)


def probe_job(inventory: Inventory, node: Node, keys: Mapping[str, Any]) -> ScriptJob:
    return _job(inventory, node, keys, ("run_own",))


def _job(
    inventory: Inventory,
    node: Node,
    keys: Mapping[str, Any],
    parts: tuple[str, ...],
    **request: Any,
) -> ScriptJob:
    try:
        request["OkExitCodes"] = ok_exit_codes(keys.get("ok_exit_codes"))
    except UserError as error:
        raise NotSent(str(error)) from None
    request["IgnoreErrors"] = keys.get("ignore_errors") is True
    if files := files_of(keys):
        # PowerShell itself refuses a file whose #Requires is not met.
        parts = ("folder", "running", "file", *parts)
        request["Files"] = [{"Name": file.name, "Bytes": file.content} for file in files]
        request["Console"] = join_scripts("console", "any", "old")
    else:
        request["Script"] = keys["script"]
        if "Log" in request:
            request["Console"] = join_scripts("console", "old")
        if has_requirements(keys):
            parts, request["Requires"] = ("requires", *parts), keys["script"]
    parts = tuple(dict.fromkeys(("own", *parts)))
    return script_job(inventory, node, parts, keys.get("parameters") or {}, **request)
