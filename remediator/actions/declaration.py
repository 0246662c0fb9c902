"""What an action or probe says of itself in its folder's YAML file."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from remediator.model.base import Model, canonical, sha256
from remediator.model.plans import Risk


class Parameter(Model):
    summary: str = ""
    """What it is for."""
    type: Literal["string", "number", "boolean", "duration", "list", "map"] = "string"
    """Or `number`, `boolean`, `duration` (sent as seconds), `list` or `map`."""
    required: bool = False
    """A step must give it."""
    default: Any = None
    """Its value where a step gives none."""


class Declaration(Model):
    summary: str
    """What it does."""
    parameters: dict[str, Parameter] = {}
    """By name. `flag_path` reaches the script as `$FlagPath`."""
    uses: list[str] = []
    """Files of `actions/lib/`, the site's or shipped, to load first: `services` is
    `lib/services.ps1`."""
    runs_on: Literal["node", "gateway"] = "node"
    """Or `gateway`: it also knows how to reach a `via` node from that node's gateway."""


class ActionDeclaration(Declaration):
    """`action.yaml`, beside `plan.ps1` and `apply.ps1`."""

    risk: Risk = Risk.HIGH
    """The risk of a plan that states none."""
    idempotent: bool = False
    """Allows `retry`."""
    undoable: bool = False
    """Allows `undo_after`."""
    follows_cluster: bool = False
    """As an undo it goes to the cluster's owner, and not to the node where the change was made."""
    timeout: str = "5m"
    """How long the controller waits for an apply, unless the step says otherwise."""


class ProbeDeclaration(Declaration):
    """`probe.yaml`, beside `read.ps1`."""

    every: str = "30s"


@dataclass(frozen=True)
class Definition:
    name: str
    declaration: Declaration
    scripts: dict[str, str]
    """By file stem: `plan` and `apply`, or `read`."""
    libraries: dict[str, str] = field(default_factory=dict)
    """By file name, in the order of `uses`. C# files (`.cs`) are among them."""

    @property
    def script_hash(self) -> str:
        return sha256(canonical([self.scripts, self.libraries]))


@dataclass(frozen=True)
class Action(Definition):
    declaration: ActionDeclaration

    @cached_property
    def digest(self) -> str:
        """Covers all that decides what a call of it does, apart from the call's own parameters."""
        defaults = {name: each.default for name, each in self.declaration.parameters.items()}
        return sha256(canonical([self.script_hash, defaults, self.declaration.follows_cluster]))


@dataclass(frozen=True)
class ProbeDefinition(Definition):
    declaration: ProbeDeclaration


@dataclass(frozen=True)
class Catalogue:
    """The shipped actions and probes, and the site's own."""

    actions: dict[str, Action]
    probes: dict[str, ProbeDefinition]
