"""The models of a file of playbook tests."""

from math import isfinite
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from remediator.config.policy import Terms
from remediator.config.settings import Guards
from remediator.model.base import Model
from remediator.model.outcomes import Outcome
from remediator.model.plans import Risk
from remediator.model.values import Names, Seconds, listed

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
    data: dict[str, Annotated[str, Field(coerce_numbers_to_str=True)]] = {}
    """The event's named values, which a playbook reads as `event.data.NAME`."""
    message: str = ""


_Texts = dict[str, Annotated[str, Field(coerce_numbers_to_str=True)]]


class SentAlert(Model):
    name: str = Field(min_length=1)
    labels: _Texts = {}
    """Without `instance` or `host`, the alert gets the node's name as its `instance`."""
    annotations: _Texts = {}
    age: Seconds = 0
    """How long before its first delivery the alert began."""


_KEYS: dict[str, set[str]] = {
    "event": {"count", "every"},
    "alert": {"count", "every"},
    "resolves": set(),
    "probe": {"with_", "reads"},
    "pause": set(),
    "resume": set(),
}


class TimelineEntry(Model):
    """One thing that happens in a test: an event, an alert, a new reading, a pause or a resume."""

    at: Seconds = 0
    """When the entry happens, counted from the start of the test or from `after`."""
    after: str | None = None
    """An action's name or a step's id. The entry happens each time that step has been applied."""
    node: str | None = None
    """The entry happens only on this node of the test, such as `NODE2`."""
    pause: Seconds | None = Field(default=None, gt=0)
    """A person pauses changes for this long."""
    resume: bool = False
    """A person ends the pause, and resets the breaker."""
    event: LoggedEvent | None = None
    alert: SentAlert | None = None
    """A monitoring system says that this alert is firing."""
    resolves: str | None = None
    """The monitoring system says that the alerts with this name have resolved."""
    count: int = Field(default=1, ge=1, le=10_000)
    every: Seconds = 60
    probe: str | None = None
    with_: dict[str, Any] = Field(default={}, alias="with")
    """The reading applies only where the probe is given these parameters."""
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
            raise ValueError(
                "an entry needs either `event` or `probe`, or `alert`,"
                " `resolves`, `pause` or `resume`"
            )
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
    """How the simulated node and approver respond to one action."""

    plan: Literal["change", "nothing", "cannot"] | None = None
    """What the plan finds. The default is `change`, or `nothing` if the action's risk is `none`."""
    risk: Risk | None = None
    """The plan's risk. The default is the action's own risk."""
    approver: Literal["approve", "skip", "deny", "silent"] = "approve"
    delay: Seconds = 0
    """How long the approver takes to answer."""
    approvers: int | None = Field(default=None, ge=1, le=100)
    """How many people give the answer in `approver`. The default is as many as the quorum needs."""
    result: _Results = Field(default=["applied"], min_length=1)
    """The result of each attempt, in order. The last result repeats."""
    output: str = ""
    """What later steps see as `steps.<id>.output`."""
    value: Any = None
    """What later steps see as `steps.<id>.value`. The default is `output`, if that is given."""
    undo: bool = True
    """False if the change leaves nothing for its action to undo."""
    undo_result: _Results = Field(default=["applied"], min_length=1)
    """The result of each attempt at the timed undo or the rollback, in order. The last result
    repeats."""


class ExpectedAction(Model):
    action: str
    with_: dict[str, Any] = Field(default={}, alias="with")
    """Some or all of the parameters that the action must be given."""


def _named(value: Any) -> Any:
    return [{"action": each} if isinstance(each, str) else each for each in listed(value)]


_Words = Annotated[list[str], BeforeValidator(listed, json_schema_input_type=list[str] | str)]


class Expectation(Model):
    """What a test expects to happen. A key that is left out is not checked."""

    incidents: int = Field(default=0, ge=0)
    """How many incidents are opened."""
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
    """The outcome of each run, in order."""
    undone: _Words = []
    """The action of each step that a timed undo or a rollback tries to put back, in order."""
    says: _Words = []
    """Texts that must appear in the test's story, which is its log of what happened."""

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
    """How many nodes the test has. The default is one, or two with `scope: cluster`."""
    other_nodes: Names = []
    """Further nodes for steps with `node`. A name that is written in the playbook, or comes from a
    var, needs no entry here."""
    vars: dict[str, Any] = {}
    policy: Terms = Field(default_factory=Terms)
    """The same keys as `policy` in the settings, but the default mode is `act`."""
    guards: Guards = Field(default_factory=Guards)
    timeline: list[TimelineEntry] = []
    answers: dict[str, Answer] = {}
    """How the node and the approver respond, by action name or step id."""
    lasts: Seconds | None = None
    """How long the test lasts. By default it ends an hour after the timeline does. A run that is
    under way is always allowed to finish."""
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
    """The playbook to test. The default is the name of the test file."""
    answers: dict[str, Answer] = {}
    """Default answers, used by each test that has no answer of its own for the action."""
    tests: list[Scenario] = Field(min_length=1)
