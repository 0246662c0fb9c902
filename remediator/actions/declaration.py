"""The models of `action.yaml` and `probe.yaml`, and the catalogue of actions and probes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from remediator.model.base import Model, canonical, sha256
from remediator.model.plans import HTTP_REQUEST, Risk


class Parameter(Model):
    summary: str = ""
    """A short description of the parameter."""
    type: Literal["string", "number", "boolean", "duration", "list", "map"] = "string"
    """The parameter's type: `string`, `number`, `boolean`, `duration`, `list` or `map`. The script
    receives a `duration` as a number of seconds."""
    required: bool = False
    """Whether every step must give this parameter."""
    default: Any = None
    """The value that is used if a step does not give the parameter."""


class Declaration(Model):
    summary: str
    """A short description of what the action or probe does."""
    parameters: dict[str, Parameter] = {}
    """The parameters, by name. A parameter named `flag_path` reaches the script as `$FlagPath`."""
    uses: list[str] = []
    """The files to load before the script, from the site's `actions/lib/` or the shipped one. For
    example, `services` loads `lib/services.ps1`."""
    runs_on: Literal["node", "gateway"] = "node"
    """With `node`, the scripts run only on the node itself. Write `gateway` if they can also run on
    a gateway, and reach a node that has `via` from there."""


class ActionDeclaration(Declaration):
    """`action.yaml`, beside `plan.ps1` and `apply.ps1`."""

    risk: Risk = Risk.HIGH
    """The risk that a plan has if `plan.ps1` does not state one."""
    idempotent: bool = False
    """Whether running the action twice does no harm. If so, a step may use `retry`."""
    read_only: bool = False
    """Whether the action only reads. If so, a step may use `read_only`. An action that writes
    anything, even a dump of a process, does not only read."""
    undoable: bool = False
    """Whether the action's change can be undone. If so, a step may use `undo_after`."""
    follows_cluster: bool = False
    """If this is `true` and the action runs as an undo, it runs on the cluster's current owner
    instead of the node where the change was made."""
    timeout: str = "5m"
    """How long the controller waits for `apply.ps1`, unless the step has its own `timeout`."""


class ProbeDeclaration(Declaration):
    """`probe.yaml`, beside `read.ps1`."""

    every: str = "30s"


@dataclass(frozen=True)
class Definition:
    """An action or a probe as it was loaded: its declaration and its source code."""

    name: str
    declaration: Declaration
    scripts: dict[str, str]
    """The text of each script, by file stem: `plan` and `apply`, or `read`."""
    libraries: dict[str, str] = field(default_factory=dict)
    """The text of each library, by file name, in the order of `uses`. Some are C# (`.cs`)."""

    @property
    def script_hash(self) -> str:
        return sha256(canonical([self.scripts, self.libraries]))


@dataclass(frozen=True)
class Action(Definition):
    declaration: ActionDeclaration

    @cached_property
    def digest(self) -> str:
        """A hash of everything that decides what a call does, except the call's own parameters."""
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

    def is_request(self, action: str) -> bool:
        """Whether the controller sends it. A site's own action of that name runs on a node."""
        return action == HTTP_REQUEST and not self.actions[action].scripts
