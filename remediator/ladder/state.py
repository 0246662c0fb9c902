"""Where a run stands, and the results with which a phase can end."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field

from remediator.config.steps import Listed, Step
from remediator.ladder.spec import Spec
from remediator.model.base import Model
from remediator.model.outcomes import Outcome, Verdict
from remediator.model.plans import Plan, Result, Risk
from remediator.model.references import Values

Phase = Literal[
    "plan",
    "grace",
    "diagnose",
    "wait",
    "guard",
    "approve",
    "apply",
    "back_off",
    "verify",
    "clean_up",
    "roll_out",
    "end",
]
StepResult = dict[str, Any]
"""What a template sees as `steps.<id>`."""


class Wait(Model):
    """Progress within the current phase. It is reset at each transition."""

    stage: Literal["rechecking", "unconfirmed"] | None = None
    until: float | None = None
    told: list[str] = []
    """The topics already reported in this phase, so that each is reported only once."""
    result: Result | None = None
    """The result of a `read_only` step, while its files are collected."""


class Cover(Model):
    """Says that a step of the cleanup was shown with a change that then began."""

    change: str
    risk: Risk
    approval: str | None = None
    """None if the policy let the change, and so its cleanup, run unattended."""


@dataclass(frozen=True)
class PutBack:
    """The next call of a rollback."""

    operation: str
    step: Step
    place: str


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
    steps: dict[str, StepResult] = {}
    """What later steps see as `steps`."""
    items: list[Values] = []
    """While a step with `for_each` runs, what each of its items adds to the templates' context."""
    item: int = 0
    item_results: list[StepResult] = []
    diagnosis: list[str] = []
    """What the `read_only` steps found, for approvers."""
    story: list[str] = []
    """What was tried and what came of it, for the closing notice."""
    notes: list[str] = []
    outcome: Outcome | None = None
    reason: str = ""
    blocked_by: str | None = None
    withdrawn: bool = False
    """The run ended because its playbook or node has left the site, or its alerts resolved."""
    refused_as: Outcome | None = None
    """A denial, expiry or cancel, which `outcome` may not show once a cleanup has stopped."""
    hearsay: bool = False
    """The outcome rests only on a sender's word that its alerts have resolved."""
    batches: int = 0
    """How many batches a rollout has begun."""
    after_a_fix: bool = False
    """An earlier rung changed something, or in a dry run would have."""
    cut_short: bool = False
    """The run stopped between a rung's first change and the end of that rung's steps."""
    began: dict[int, dict[str, StepResult]] = {}
    """If the run has a cleanup: the `steps` of each rung that began a change."""
    covered: dict[str, Cover] = {}
    """By a digest of the call, its machine and its scripts."""
    owed: list[int] | None = None
    """The numbers of the parts of the cleanup that are still to run. None until it is decided."""
    last_rung: int | None = None
    """The rung that the run was on when its cleanup began."""
    putting_back: PutBack | None = None
    failure_paths: Literal["none", "rollback", "steps", "stopped"] = "none"
    """Which kind of `on_failure` is due, or `stopped` if it did not get to its end."""
    cleanup_failed: bool = False
    """A part of the cleanup did not get to its end, and not because somebody stopped it."""

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    @property
    def is_cleaning(self) -> bool:
        return self.owed is not None

    @property
    def main_rung(self) -> int:
        return self.rung if self.last_rung is None else self.last_rung

    def listed(self, spec: Spec) -> Listed:
        if self.putting_back:
            return Listed(self.putting_back.step, ())
        return spec.rung(self.rung).listed[self.step]

    def current(self, spec: Spec) -> Step:
        return self.listed(spec).step

    def label(self, spec: Spec) -> str:
        return spec.rung(self.rung).label

    def context(self, spec: Spec) -> dict[str, Any]:
        item = self.items[self.item] if self.items else {}
        return spec.seen_by(spec.rung(self.rung).context) | {"steps": self.steps} | item

    @property
    def change(self) -> str:
        """Names the step, or its current item, within the run. Every attempt has the same name."""
        item = f"-{self.item + 1}" if self.items or self.putting_back else ""
        return f"{self.rung + 1}.{self.step + 1}{item}"

    def operation_id(self, spec: Spec) -> str:
        return f"{spec.id}.{self.change}.{self.attempt}"

    def with_story(self, spec: Spec, what: str) -> Self:
        return self.but(story=[*self.story, f"{self.label(spec)}: {what}"])

    def at_first_attempt(self, **changes: Any) -> Self:
        return self.but(phase="plan", attempt=1, failures=0, plan=None, approved=None, **changes)


@dataclass(frozen=True)
class Planned:
    plan: Plan


@dataclass(frozen=True)
class WhenFalse:
    """The step's `when` is false, or its `for_each` has no items."""

    no_items: bool = False


@dataclass(frozen=True)
class Repeat:
    items: list[Any]


@dataclass(frozen=True)
class Begin:
    """The step is a block to go into, or a wait."""


@dataclass(frozen=True)
class NotRun:
    """A dry run goes past a step that it can neither plan nor run."""

    why: str


@dataclass(frozen=True)
class Diagnosed:
    result: Result


@dataclass(frozen=True)
class Waited:
    failure: str = ""


@dataclass(frozen=True)
class CleanUp:
    """Decide which parts of the cleanup are due, or go on to the next."""

    cancelled: bool = False


@dataclass(frozen=True)
class NotNeeded:
    """The change that this part of the cleanup was to follow turned out never to have begun."""


@dataclass(frozen=True)
class Held:
    """The cleanup cannot run now, so the run ends and owes it."""

    why: str


@dataclass(frozen=True)
class Proceed:
    """A wait is over, or no guard objects."""


@dataclass(frozen=True)
class Refused:
    guard: str
    reason: str
    then: Literal["next_rung", "end", "wait"]
    until: float | None = None
    unit: str | None = None
    """The unit whose lock the run has to wait for."""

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
    hearsay: bool = False
    """It held only because alerts have resolved, so nothing was measured."""


@dataclass(frozen=True)
class Stopped:
    """Denied, expired, cancelled, or unable to go on."""

    outcome: Outcome
    reason: str
    withdrawn: bool = False
    cancelled: bool = False
    hearsay: bool = False


PhaseResult = (
    Planned
    | WhenFalse
    | Repeat
    | Begin
    | NotRun
    | Diagnosed
    | Waited
    | CleanUp
    | PutBack
    | NotNeeded
    | Held
    | Proceed
    | Refused
    | Approved
    | Skipped
    | Replan
    | Applied
    | Verified
    | Stopped
)
