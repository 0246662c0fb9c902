"""The parts of a playbook that the detector reads. `config.playbook` has the whole."""

from typing import Any, Literal, Protocol

from remediator.detect.conditions.condition import Condition
from remediator.model.base import Model
from remediator.model.values import Duration


class Verify(Condition):
    timeout: Duration | None = None
    """Absent: five minutes more than the longest `for`."""


class OwnProbe(Model):
    script: str
    """PowerShell that returns a number."""
    parameters: dict[str, Any] = {}
    """Values for the script's `param` block."""
    every: Duration = "30s"
    """The interval between readings."""
    runs_on: Literal["node", "gateway"] = "node"
    """Or `gateway`: for a `via` node it may run on the gateway."""


class Detectable(Protocol):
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
