"""The parts of a playbook that the detector reads. The full model is in `config.playbook`."""

from typing import Annotated, Any, Literal, Protocol

from pydantic import BeforeValidator
from pydantic.json_schema import SkipJsonSchema

from remediator.detect.conditions.condition import Condition
from remediator.model.base import Model
from remediator.model.values import Duration, listed


class Verify(Condition):
    timeout: Duration | None = None
    """How long the fix has to make the condition hold. If the key is left out, the timeout is the
    longest `for` in the condition plus five minutes."""


class OwnProbe(Model):
    script: str | None = None
    """A PowerShell script that returns a number. Give either this or `file`."""
    file: str | None = None
    """A `.ps1` file that returns a number. It is [run unchanged](../how-to/run-your-scripts.md).
    Its path is relative to the playbook, or else to the site."""
    include: Annotated[
        list[str], BeforeValidator(listed, json_schema_input_type=list[str] | str)
    ] = []
    """The files and folders that `file` needs beside it on the node."""
    contents: SkipJsonSchema[list[dict[str, str]]] = []
    """What `file` and `include` held when the site was loaded. Users do not write it."""
    ok_exit_codes: Annotated[
        list[int], BeforeValidator(listed, json_schema_input_type=list[int] | int)
    ] = [0]
    """The exit codes with which the reading counts."""
    ignore_errors: bool = False
    """With `true`, an error that does not end the script does not make the reading unknown."""
    parameters: dict[str, Any] = {}
    """The values to pass to the script's `param` block."""
    every: Duration = "30s"
    """How often the probe is read."""
    runs_on: Literal["node", "gateway"] = "node"
    """With `node`, the script runs only on the node itself. With `gateway`, it may also run on the
    gateway of a node that has `via`."""

    @property
    def options(self) -> dict[str, Any]:
        """For `Probe.options`."""
        keys = {"contents", "ok_exit_codes", "ignore_errors"}
        return self.model_dump(include=keys, exclude_defaults=True)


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
