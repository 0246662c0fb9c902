"""A playbook as it is written. Its thresholds and durations may still be templates."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from remediator.model.base import Noun
from remediator.model.plans import Risk
from remediator.notation.values import Duration, Names, Number, listed


def _event_id(value: int) -> int:
    if not 0 <= value <= 0xFFFF:
        raise ValueError(f"an event's id is at most 65535; did you mean {value & 0xFFFF}?")
    return value


EventIds = Annotated[
    list[Annotated[int, AfterValidator(_event_id)]],
    BeforeValidator(listed, json_schema_input_type=list[int] | int),
]


class EventPattern(Noun):
    log: str = "Application"
    source: str = ""
    id: EventIds = []
    contains: str | None = None
    where: str | None = None


_KEYS = {
    "event": {"count", "within", "not_followed_by"},
    "no_event": {"for_"},
    "probe": {"with_", "above", "below", "rises_by", "falls_by", "for_", "within", "every"},
    "schedule": {"zone"},
    "all": set(),
    "any": set(),
}
Kind = Literal["value", "expression", "number", "count", "duration", "interval", "cron", "zone"]
READ_AS: dict[str, Kind] = {
    "count": "count",
    "above": "number",
    "below": "number",
    "rises_by": "number",
    "falls_by": "number",
    "within": "interval",
    "for_": "duration",
    "every": "interval",
    "schedule": "cron",
    "zone": "zone",
}
"""What each of a condition's plain keys must come to, once its template is rendered."""


class Condition(Noun):
    """Exactly one of `event`, `no_event`, `probe`, `schedule`, `all` and `any`, with its keys."""

    event: EventPattern | None = None
    count: Number = 1
    within: Duration | None = None
    not_followed_by: EventPattern | None = None
    no_event: EventPattern | None = None
    probe: str | None = None
    with_: dict[str, Any] = Field(default={}, alias="with")
    above: Number | None = None
    below: Number | None = None
    rises_by: Number | None = None
    falls_by: Number | None = None
    for_: Duration | None = Field(default=None, alias="for")
    every: Duration | None = None
    schedule: str | None = None
    zone: str = "UTC"
    all: list["Condition"] | None = Field(default=None, min_length=1)
    any: list["Condition"] | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        given = self.model_fields_set & set(Condition.model_fields)
        kinds = [kind for kind in _KEYS if getattr(self, kind) is not None]
        if len(kinds) != 1:
            raise ValueError(f"a condition needs exactly one of {', '.join(_KEYS)}")
        if stray := given - {kinds[0]} - _KEYS[kinds[0]]:
            raise ValueError(f"`{min(stray).rstrip('_')}` does not go with `{kinds[0]}`")
        limits = {self.above, self.below, self.rises_by, self.falls_by}
        if self.probe is not None and limits == {None}:
            raise ValueError("a probe condition needs above, below, rises_by or falls_by")
        if self.no_event and not self.for_:
            raise ValueError("`no_event` needs `for`")
        return self

    @property
    def patterns(self) -> dict[str, EventPattern]:
        """Its own, by key."""
        return {key: value for key, value in self if isinstance(value, EventPattern)}

    def leaves(self) -> Iterator["Condition"]:
        if parts := self.all or self.any:
            for part in parts:
                yield from part.leaves()
        else:
            yield self


class Verify(Condition):
    timeout: Duration | None = None
    """Absent: five minutes more than the longest `for`."""


class OwnProbe(Noun):
    script: str
    """PowerShell that returns a number."""
    parameters: dict[str, Any] = {}
    """Values for the script's `param` block."""
    every: Duration = "30s"
    """The interval between readings."""
    runs_on: Literal["node", "gateway"] = "node"
    """Or `gateway`: for a `via` node it may run on the gateway."""


class Retry(Noun):
    attempts: int = Field(default=3, ge=1, le=100)
    """In all, the first included."""
    wait: Duration = "2s"
    """Between attempts."""


class Step(Noun):
    id: str | None = None
    """Lets later steps read `steps.<id>`."""
    action: str
    """One of the [shipped actions](catalogue.md#actions), or the site's own."""
    with_: dict[str, Any] = Field(default={}, alias="with")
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


class Playbook(Noun):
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
