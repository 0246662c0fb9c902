"""The shapes of the API's documents, for its OpenAPI description. `daemon.views` makes them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from remediator.approvals.requests import Ending
from remediator.approvals.votes import LONGEST_REASON
from remediator.model.notices import Choice
from remediator.model.outcomes import Outcome
from remediator.model.plans import Result, Risk

State = Literal["pending", Ending]


class Incident(BaseModel):
    id: str
    playbook: str
    node: str
    target: str = Field(description="The node, or its cluster.")
    key: str = Field(description="The value of the playbook's `per`, if it has one.")
    opened_at: datetime
    closed_at: datetime | None
    open: bool
    outcome: Outcome | None = Field(description="Null until its run ends.")
    changed: bool


class Run(BaseModel):
    id: str
    kind: Literal["incident", "manual", "timed_undo", "manual_undo"]
    playbook: str
    node: str
    target: str
    incident: str | None
    actor: str
    dry_run: bool
    started_at: datetime
    ended_at: datetime | None
    outcome: Outcome | None
    reason: str | None
    waiting_for: str | None = Field(description="Null once it has ended, and until it is taken up.")


class Plan(BaseModel):
    action: str
    parameters: dict[str, Any]
    host: str
    script_hash: str
    status: Literal["change", "nothing_to_do", "cannot"]
    reason: str
    changes: list[str]
    risk: Risk
    notes: list[str]
    evidence: dict[str, Any]


class RungPlan(Plan):
    rung: str


class Operation(BaseModel):
    id: str
    action: str
    host: str
    sent_at: datetime
    settled_at: datetime | None
    result: Result | None


class Record(BaseModel):
    """A record of the audit log."""

    seq: int
    version: int
    at: datetime
    kind: str
    actor: str
    node: str | None
    incident: str | None
    run: str | None
    summary: str
    detail: dict[str, Any]
    previous: str
    key: str
    hash: str
    signature: str


class RunInFull(Run):
    plans: list[RungPlan]
    operations: list[Operation]
    undo_due_at: list[datetime]


class RunStory(RunInFull):
    records: list[Record]


class IncidentStory(Incident):
    evidence: list[str]
    runs: list[RunInFull]
    records: list[Record]


class Approval(BaseModel):
    id: str
    playbook: str
    node: str
    run: str
    incident: str | None
    state: State
    quorum: int
    approved_by: list[str]
    asked_at: datetime
    expires_at: datetime
    plan: Plan


class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid")
    choice: Choice
    reason: str = Field(default="", max_length=LONGEST_REASON)


class _Page(BaseModel):
    next: str | None = Field(description="Give it as `before` for the next page. Null on the last.")


class Incidents(_Page):
    items: list[Incident]


class Runs(_Page):
    items: list[Run]


class Approvals(_Page):
    items: list[Approval]


class Error(BaseModel):
    detail: str
