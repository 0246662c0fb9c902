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
    """The most attempts that are made, including the first."""
    wait: Duration = "2s"
    """How long to wait between attempts."""


class Step(Model):
    id: str | None = None
    """A name for the step. Later steps can read this step's result as `steps.<id>`."""
    action: str
    """The name of the action to run: one of the [shipped actions](catalogue.md#actions), or one of
    the site's own."""
    with_: Values = Field(default={}, alias="with")
    """The action's parameters."""
    when: str | None = None
    """An expression, such as `steps.start.changed`. The step is skipped unless the expression is
    true."""
    risk: Risk | None = None
    """The step's risk: `none`, `low`, `medium` or `high`. A `powershell` step without this key is
    high risk. For any other action, this key can raise the risk of the plan but cannot lower it."""
    idempotent: bool = False
    """Set this to `true` if running the step twice does no harm."""
    retry: Retry | None = None
    """Tries the step again if it fails. The step or its action must be `idempotent`."""
    timeout: Duration | None = None
    """How long the controller waits for the step. If the key is left out, the action's own
    `timeout` is used. The work on the node is never stopped when the time runs out."""
    undo_after: Duration | None = None
    """Remediator undoes the change after this long. The action must be one that has an undo."""

    def parameters(self, context: Context) -> dict[str, Any]:
        """`with`, with its templates rendered. A `script` is never treated as a template."""
        return {k: x if k == "script" else render(x, context) for k, x in self.with_.items()}


class Playbook(Model):
    name: str = Field(min_length=1, max_length=200)
    """The playbook's name. If the key is left out, the name is the file's name without its
    extension. A playbook with the same name as a shipped playbook replaces it."""
    summary: str = ""
    """A short description of the fault, which notices show."""
    advice: str = ""
    """Advice on how to fix the fault for good, which notices show."""
    groups: Names | None = None
    """The daemon watches for this playbook's trigger on the nodes in these groups. If the key is
    left out, the daemon watches all nodes."""
    scope: Literal["node", "cluster"] = "node"
    """With `node`, each node has its own incidents. With `cluster`, a cluster has one incident for
    all its nodes, and probes and fixes run on the node that owns the cluster's group. A DAG has no
    one owner, so its members still have their own incidents."""
    vars: dict[str, Any] = {}
    """The default values of the playbook's vars. The [inventory](settings.md#vars) and `--var`
    override them."""
    probes: dict[str, OwnProbe] = {}
    """Probes that this playbook defines for its own use, by name."""
    trigger: Condition | None = None
    """The [condition](conditions.md) that makes the daemon open an incident and run the
    playbook."""
    per: str | None = None
    """A template that takes a key from each event, such as `"{{ event.params[0] }}"`. Each key has
    its own event counts, incidents, cooldowns and budgets."""
    grace: Duration | None = None
    """How long Remediator waits for an incident to clear by itself, before it asks for approval or
    changes anything. This key needs `verify`."""
    steps: list[Step] = []
    """The [steps](#steps) to run, in order."""
    ladder: Names = []
    """The names of other playbooks to try in order, as the rungs of a [ladder](#ladders). Use this
    key in place of `steps`."""
    verify: Verify | None = None
    """The [condition](conditions.md) that shows that the fix has worked. It may have a
    `timeout`."""
    cooldown: Duration = "15m"
    """The cooldown starts when an incident that changed something closes. If the fault comes back
    within the cooldown, Remediator changes nothing and tells a person."""

    @model_validator(mode="after")
    def _steps_or_ladder(self) -> Self:
        if bool(self.steps) == bool(self.ladder):
            raise ValueError("a playbook needs either `steps` or a `ladder`")
        if self.ladder and not self.verify:
            raise ValueError("a `ladder` needs `verify`, to tell whether a rung has worked")
        if self.grace and not self.verify:
            raise ValueError("`grace` needs `verify`, to tell whether the incident has cleared")
        return self
