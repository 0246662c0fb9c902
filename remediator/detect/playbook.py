"""The parts of a playbook that the detector reads. The full model is in `config.playbook`."""

from typing import Any, Literal, Protocol

from remediator.detect.conditions.condition import Condition
from remediator.model.base import Model
from remediator.model.values import Duration


class Verify(Condition):
    timeout: Duration | None = None
    """How long the fix has to make the condition hold. If the key is left out, the timeout is the
    longest `for` in the condition plus five minutes."""


class OwnProbe(Model):
    script: str
    """A PowerShell script that returns a number."""
    parameters: dict[str, Any] = {}
    """The values to pass to the script's `param` block."""
    every: Duration = "30s"
    """How often the probe is read."""
    runs_on: Literal["node", "gateway"] = "node"
    """With `node`, the script runs only on the node itself. With `gateway`, it may also run on the
    gateway of a node that has `via`."""


class Detectable(Protocol):
    """What the detector needs of a playbook, so that this package does not import `config`."""

    @property
    def name(self) -> str: ...
    @property
    def trigger(self) -> Condition | None: ...
    @property
    def verify(self) -> Verify | None: ...
    @property
    def probes(self) -> dict[str, OwnProbe]: ...
    @property
    def per(self) -> str | None: ...
    @property
    def cooldown(self) -> str: ...
