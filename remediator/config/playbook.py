"""A playbook as it is written. Its thresholds and durations may still be templates."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from remediator.detect.conditions.condition import Condition
from remediator.detect.playbook import OwnProbe, Verify
from remediator.model.base import Model
from remediator.model.plans import Risk
from remediator.model.references import Values
from remediator.model.templates import Context, render
from remediator.model.values import Duration, Names


class Retry(Model):
    attempts: int = Field(default=3, ge=1, le=100)
    """In all, the first included."""
    wait: Duration = "2s"
    """Between attempts."""


class Step(Model):
    id: str | None = None
    """Lets later steps read `steps.<id>`."""
    action: str
    """One of the [shipped actions](catalogue.md#actions), or the site's own."""
    with_: Values = Field(default={}, alias="with")
    """The action's parameters."""
    when: str | None = None
    """An expression. The step is skipped unless it is true."""
    risk: Risk | None = None
    """`none`, `low`, `medium` or `high`. A script that states none is high. For any other action it
    can only raise the plan's."""
    idempotent: bool = False
    """Running it twice does no harm."""
    retry: Retry | None = None
    """Only for an idempotent step or action."""
    timeout: Duration | None = None
    """How long the controller waits. Absent: the action's own. The work on the node is never cut
    short."""
    undo_after: Duration | None = None
    """Puts the change back after this long. Only for an action that has an undo."""

    def parameters(self, context: Context) -> dict[str, Any]:
        """`with`, rendered. A script is never a template."""
        return {k: x if k == "script" else render(x, context) for k, x in self.with_.items()}


class Playbook(Model):
    name: str = Field(min_length=1, max_length=200)
    """The file's name will do. A shipped playbook's name replaces that playbook."""
    summary: str = ""
    """What is wrong, for notices."""
    advice: str = ""
    """The lasting cure, which notices pass on to people."""
    groups: Names | None = None
    """The groups whose nodes the daemon watches for it. Absent: all nodes."""
    scope: Literal["node", "cluster"] = "node"
    """Or `cluster`: one incident for a cluster, probed and fixed on its owner."""
    vars: dict[str, Any] = {}
    """Defaults, which the [inventory](settings.md#vars) and `--var` override."""
    probes: dict[str, OwnProbe] = {}
    """Its own probes, by name."""
    trigger: Condition | None = None
    """The [condition](conditions.md) on which the daemon runs it."""
    per: str | None = None
    """A template over `event`. Each value has its own counts, incidents, cooldowns and budgets."""
    grace: Duration | None = None
    """How long an incident may take to pass by itself before anything is asked or changed. Needs
    `verify`."""
    steps: list[Step] = []
    """The [steps](#steps), in order."""
    ladder: Names = []
    """In place of `steps`: other playbooks, as the rungs of a [ladder](#ladders)."""
    verify: Verify | None = None
    """The [condition](conditions.md) that shows it has worked, with a `timeout`."""
    cooldown: Duration = "15m"
    """Runs from the close of an incident that changed something. A recurrence inside it changes
    nothing and tells a person."""

    @model_validator(mode="after")
    def _steps_or_ladder(self) -> Self:
        if bool(self.steps) == bool(self.ladder):
            raise ValueError("a playbook needs either `steps` or a `ladder`")
        if self.ladder and not self.verify:
            raise ValueError("a `ladder` needs `verify`, to know when to stop climbing")
        if self.grace and not self.verify:
            raise ValueError("`grace` needs `verify`, to see the incident pass")
        return self
