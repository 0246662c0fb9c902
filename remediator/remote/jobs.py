"""What is sent to a node: our wrapper, and the scripts and values that it is to run."""

import threading
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from remediator.actions.declaration import Definition
from remediator.config.inventory import Cluster, Inventory, Node
from remediator.model import secrets
from remediator.model.base import sha256
from remediator.model.errors import UserError
from remediator.model.times import parse_duration
from remediator.remote import stderr
from remediator.remote.accounts import Hop
from remediator.remote.clixml import FixedScript
from remediator.remote.credentials import not_sent
from remediator.remote.errors import NotSent

OUTPUT_LIMIT = 64_000
"""Characters kept of what a playbook's own script outputs."""
PROBE_WAIT = 0.4
"""Seconds that a job waits for a probe to end in the shell that it takes from a watch."""
_SHARED_VARS = ("windows_version", "exchange_version", "log_path")


@cache
def _wrapper(parts: tuple[str, ...]) -> str:
    return FixedScript("param($Request)\n" + join_scripts("scripts", "pack", *parts, "main"))


@cache
def _name_of(script: str) -> str:
    return f"Remediator {sha256(script)}"


@cache
def loader() -> str:
    """The script of every job's pipeline. It runs the wrapper that is in the job's request."""
    return "param($Request)\n" + join_scripts("scripts", "language", "load")


def taking_over(shell: str) -> dict[str, Any]:
    """Added to the request of the first job in a watch's shell, to end the probes there."""
    script = join_scripts("scripts", "take_over")
    return {"TakeOver": script, "Shell": shell, "ProbeWait": int(1000 * PROBE_WAIT)}


@cache
def join_scripts(folder: str, *names: str) -> str:
    """Join .ps1 files of this package, without comments, because they are sent with every call."""
    place = Path(__file__).with_name(folder)
    texts = ((place / f"{name}.ps1").read_text("utf-8") for name in names)
    lines = (line.strip() for text in texts for line in text.splitlines())
    return "\n".join(line for line in lines if line[:1] not in ("", "#"))


@dataclass(frozen=True)
class ScriptJob:
    parts: tuple[str, ...]
    """The files in `scripts/` that make up its wrapper."""
    request: dict[str, Any] = field(default_factory=dict, repr=False)
    second_hop: Hop | None = None
    begun: threading.Event | None = None
    """A job that writes a log has this, and it is set once the node has the job."""

    @property
    def script(self) -> str:
        return _wrapper(self.parts)

    @property
    def script_name(self) -> str:
        """By its hash, because an endpoint may run the shells of two releases in one process."""
        return _name_of(self.script)


CLOCK = ScriptJob(("clock",))


def shared_vars(inventory: Inventory, node: Node) -> dict[str, Any]:
    """The vars that are sent with every script."""
    variables = inventory.all_vars(node)
    return {name: variables[name] for name in _SHARED_VARS if variables.get(name) is not None}


def script_job(
    inventory: Inventory, node: Node, parts: tuple[str, ...], parameters: Any, **request: Any
) -> ScriptJob:
    """A job that runs a script for a node. Secrets are revealed here, as late as can be."""
    variables, shared = inventory.all_vars(node), shared_vars(inventory, node)
    try:
        revealed = secrets.secrets_of(variables, [parameters, shared])
        hop = _second_hop(node)
    except UserError as error:
        raise not_sent(f"Nothing was sent to {node.name}", error) from None
    cluster = inventory.clusters[node.cluster] if node.cluster else Cluster()
    # Longest first, since one secret may contain another.
    hidden = sorted(revealed.items(), key=lambda item: -len(item[1]))
    request |= {
        "Parameters": secrets.reveal(parameters, revealed),
        "Secrets": [{"Text": text, "Mark": f"${{{name}}}"} for name, text in hidden if text],
        "OutputLimit": OUTPUT_LIMIT,
        "Node": {
            "Name": node.name,
            "Address": node.address,
            "Via": bool(node.via),
            "ClusterGroup": cluster.group or "",
            "ClusterKind": cluster.kind if node.cluster else "",
            "ClusterNodes": [m.name for m in inventory.members(node.cluster)]
            if node.cluster
            else [],
            "Credential": None,
            "Vars": secrets.reveal(shared, revealed),
        },
    }
    defaults = {"Libraries": [], "Sources": {}, "Preference": stderr.preference()}
    return ScriptJob(("invoke", *parts), defaults | request, hop)


def _second_hop(node: Node) -> Hop | None:
    account = node.second_hop or (node if node.via else None)
    if not (account and account.username and account.password):
        return None
    username, password = secrets.name_to_send(account.username), account.password
    return Hop(node.name, username, password.reveal(), bool(node.via), password)


def definition_job(
    inventory: Inventory,
    node: Node,
    parts: tuple[str, ...],
    definition: Definition,
    given: dict[str, Any],
    **request: Any,
) -> ScriptJob:
    """A job that runs the scripts of an action or a probe."""
    parameters = {}
    for name, declared in definition.declaration.parameters.items():
        value = declared.default if given.get(name) is None else given[name]
        if value is None:
            if declared.required:
                raise NotSent(f"{definition.name} needs the parameter {name}.")
            continue
        try:
            parameters["".join(map(str.capitalize, name.split("_")))] = _typed(declared.type, value)
        except ValueError as error:
            raise NotSent(f"The parameter {name} of {definition.name}: {error}.") from None
    files = definition.libraries
    request["Libraries"] = [text for name, text in files.items() if not name.endswith(".cs")]
    request["Sources"] = {name: text for name, text in files.items() if name.endswith(".cs")}
    if not stderr.may_run_programs(definition):
        request["Preference"] = None
    return script_job(inventory, node, parts, parameters, **request)


def _typed(kind: str, value: Any) -> Any:
    if kind == "duration" and isinstance(value, str):
        return parse_duration(value)
    if kind == "number" and isinstance(value, str):
        return float(value)
    if kind == "list" and not isinstance(value, list):
        return [value]
    return value


def gateway_refusal(node: Node, what: str, runs_on: object) -> str | None:
    """Why a script cannot run for a node behind a gateway, or None if it can.

    A script that is not written for the gateway would act on the wrong machine.
    """
    if not node.via or runs_on == "gateway":
        return None
    return (
        f"{what} must run on {node.name} itself, which has no remoting and is reached via "
        f"{node.via}. Only scripts with `runs_on: gateway` can run on the gateway."
    )
