"""Where a run stands, and the results with which a phase can end."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import ConfigDict, Field

from remediator.config.steps import Step
from remediator.ladder.spec import Spec
from remediator.model.base import Model
from remediator.model.outcomes import Outcome, Verdict
from remediator.model.plans import Plan, Result

Phase = Literal["plan", "grace", "guard", "approve", "apply", "back_off", "verify", "end"]


class Wait(Model):
    """Progress within the current phase. It is reset at each transition."""

    stage: Literal["rechecking", "unconfirmed"] | None = None
    until: float | None = None
    told: list[str] = []
    """The topics already reported in this phase, so that each is reported only once."""


class State(Model):
    """Stored in the run's row, so a field may be added, but a stored name never changes."""

    model_config = ConfigDict(populate_by_name=True)

    phase: Phase = Field(default="plan", alias="move")
    wait: Wait = Wait()
    transition: int = Field(default=0, alias="turn")
    """How many transitions the run has made. It tells one visit to a phase from the next."""
    rung: int = 0
    step: int = 0
    attempt: int = 1
    failures: int = 0
    """Attempts at this step that ran and did not succeed."""
    plan: Plan | None = None
    approved: str | None = None
    """The fingerprint of the plan that may be applied."""
    approval: str | None = None
    graced: bool = False
    touched: bool = False
    """This rung has changed something, or may have."""
    changed: bool = False
    """Some rung of this run has changed something, or may have."""
    undo_pending: bool = False
    obstructed: bool = False
    """Some rung was refused, skipped, or could not apply."""
    steps: dict[str, dict[str, Any]] = {}
    """What later steps see as `steps`."""
    story: list[str] = []
    """What was tried and what came of it, for the closing notice."""
    notes: list[str] = []
    outcome: Outcome | None = None
    reason: str = ""
    blocked_by: str | None = None
    withdrawn: bool = False
    """The run ended because its playbook or node has left the site."""

    def current(self, spec: Spec) -> Step:
        return spec.rungs[self.rung].steps[self.step]

    def context(self, spec: Spec) -> dict[str, Any]:
        return spec.seen_by(spec.rungs[self.rung].context) | {"steps": self.steps}

    def operation_id(self, spec: Spec) -> str:
        return f"{spec.id}.{self.rung + 1}.{self.step + 1}.{self.attempt}"


@dataclass(frozen=True)
class Planned:
    plan: Plan


@dataclass(frozen=True)
class WhenFalse:
    """The step's `when` is false."""


@dataclass(frozen=True)
class Proceed:
    """A wait is over, or no guard objects."""


@dataclass(frozen=True)
class Refused:
    guard: str
    reason: str
    then: Literal["next_rung", "end", "wait"]
    until: float | None = None

    def __str__(self) -> str:
        return f"refused by the {self.guard} guard: {self.reason}"


@dataclass(frozen=True)
class Approved:
    approval: str | None = None
    """The approval's id, or None if the policy requires no approval."""


@dataclass(frozen=True)
class Skipped:
    by: str


@dataclass(frozen=True)
class Replan:
    """The step must be planned again, as when the cluster has moved or the policy is stricter."""

    ask_again: bool = False


@dataclass(frozen=True)
class Applied:
    result: Result
    undo_pending: bool = False


@dataclass(frozen=True)
class Verified:
    verdict: Verdict
    reading: str


@dataclass(frozen=True)
class Stopped:
    """Denied, expired, cancelled, or unable to go on."""

    outcome: Outcome
    reason: str
    withdrawn: bool = False


PhaseResult = (
    Planned
    | WhenFalse
    | Proceed
    | Refused
    | Approved
    | Skipped
    | Replan
    | Applied
    | Verified
    | Stopped
)
