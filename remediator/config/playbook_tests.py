"""A playbook's tests as they are written."""

from math import isfinite
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from remediator.config.settings import Guards, Seconds, Terms
from remediator.model.base import Model
from remediator.model.outcomes import Outcome
from remediator.model.plans import Risk
from remediator.model.values import listed

LONGEST_TEST = 31 * 86400


def _reading(value: Any) -> float | None:
    if value == "unknown":
        return None
    try:
        if isfinite(number := float(value)):
            return number
    except (TypeError, ValueError):
        pass
    raise ValueError("give a number, or `unknown` for a reading that fails")


class LoggedEvent(Model):
    log: str = "Application"
    source: str
    id: int = Field(ge=0, le=0xFFFF)
    level: Literal["critical", "error", "warning", "information", "verbose"] = "error"
    params: Annotated[list[str], BeforeValidator(listed, json_schema_input_type=Any)] = []
    message: str = ""


_KEYS: dict[str, set[str]] = {
    "event": {"count", "every"},
    "probe": {"with_", "reads"},
    "pause": set(),
    "resume": set(),
}


class TimelineEntry(Model):
    """An event is logged, a probe begins to read a value, or a person pauses or resumes."""

    at: Seconds = 0
    """From the start of the test, or from `after`."""
    after: str | None = None
    """An action, or a step's id. It happens each time that this has been applied."""
    node: str | None = None
    """Only on this one of the test's nodes, such as `NODE2`."""
    pause: Seconds | None = Field(default=None, gt=0)
    """A person pauses changes for this long."""
    resume: bool = False
    """A person ends the pause, and resets the breaker."""
    event: LoggedEvent | None = None
    count: int = Field(default=1, ge=1, le=10_000)
    every: Seconds = 60
    probe: str | None = None
    with_: dict[str, Any] = Field(default={}, alias="with")
    """Only where the probe is given these parameters."""
    reads: Annotated[
        float | None, BeforeValidator(_reading, json_schema_input_type=float | Literal["unknown"])
    ] = None

    @property
    def ends(self) -> float:
        return self.at + (self.count - 1) * self.every

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        kinds = [kind for kind in _KEYS if getattr(self, kind) not in (None, False)]
        if len(kinds) != 1:
            raise ValueError("an entry needs either `event` or `probe`, or `pause` or `resume`")
        [kind] = kinds
        if stray := self.model_fields_set & (set().union(*_KEYS.values()) - _KEYS[kind]):
            raise ValueError(f"`{min(stray).rstrip('_')}` does not go with `{kind}`")
        if kind == "probe" and "reads" not in self.model_fields_set:
            raise ValueError("`probe` needs `reads`: a number, or `unknown`")
        if self.ends > LONGEST_TEST:
            raise ValueError("a test lasts at most 31d")
        return self


_Result = Literal["applied", "failed", "lost", "unknown"]
_Results = Annotated[
    list[_Result], BeforeValidator(listed, json_schema_input_type=list[_Result] | _Result)
]


class Answer(Model):
    """What the node and the approver say about one action."""

    plan: Literal["change", "nothing", "cannot"] | None = None
    """Absent: a change, unless the action's risk is `none`."""
    risk: Risk | None = None
    """The plan's. Absent: the action's own."""
    approver: Literal["approve", "skip", "deny", "silent"] = "approve"
    delay: Seconds = 0
    """How long the approver takes."""
    approvers: int | None = Field(default=None, ge=1, le=100)
    """How many people give that answer. Absent: as many as the quorum needs."""
    result: _Results = Field(default=["applied"], min_length=1)
    """Of each attempt in turn. The last one repeats."""
    output: str = ""
    """What later steps see as `steps.<id>.output`."""
    undo: bool = True
    """False where the change leaves nothing for `undo_after` to put back."""
    undo_result: _Results = Field(default=["applied"], min_length=1)
    """Of each attempt at its timed undo in turn. The last one repeats."""


class ExpectedAction(Model):
    action: str
    with_: dict[str, Any] = Field(default={}, alias="with")
    """Some or all of the parameters that it must be given."""


def _named(value: Any) -> Any:
    return [{"action": each} if isinstance(each, str) else each for each in listed(value)]


_Words = Annotated[list[str], BeforeValidator(listed, json_schema_input_type=list[str] | str)]


class Expectation(Model):
    """A key that is left out is not checked."""

    incidents: int = Field(default=0, ge=0)
    """How many open."""
    asked: _Words = []
    """The actions that need an approval, in order."""
    actions: Annotated[
        list[ExpectedAction],
        BeforeValidator(_named, json_schema_input_type=list[str | ExpectedAction] | str),
    ] = []
    """Every attempt at a change, in order."""
    outcome: Annotated[
        list[Outcome], BeforeValidator(listed, json_schema_input_type=list[Outcome] | Outcome)
    ] = []
    """Of each run, in order."""
    undone: _Words = []
    """The action of every attempt at a timed undo, in order."""
    says: _Words = []
    """Texts that the story of the runs must contain."""

    @property
    def follows_undos(self) -> bool:
        return "undone" in self.model_fields_set

    @model_validator(mode="after")
    def _checks_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError(f"name at least one of {', '.join(Expectation.model_fields)}")
        return self


class Scenario(Model):
    name: str = Field(min_length=1)
    nodes: int | None = Field(default=None, ge=1, le=100)
    """How many there are. Absent: one, or two with `scope: cluster`."""
    vars: dict[str, Any] = {}
    policy: Terms = Field(default_factory=Terms)
    """As in the settings, but the mode is `act` unless it says otherwise."""
    guards: Guards = Field(default_factory=Guards)
    timeline: list[TimelineEntry] = []
    answers: dict[str, Answer] = {}
    """By action, or by a step's id."""
    lasts: Seconds | None = None
    """Absent: until an hour after the timeline's end. A run under way is followed to its end."""
    expect: Expectation

    def node_names(self, scope: str) -> list[str]:
        return [f"NODE{n + 1}" for n in range(self.nodes or (2 if scope == "cluster" else 1))]

    @model_validator(mode="after")
    def _not_too_long(self) -> Self:
        if self.lasts and self.lasts > LONGEST_TEST:
            raise ValueError("a test lasts at most 31d")
        return self


class PlaybookTests(Model):
    playbook: str
    """The file's name will do."""
    answers: dict[str, Answer] = {}
    """For each test that has none of its own for that action."""
    tests: list[Scenario] = Field(min_length=1)
