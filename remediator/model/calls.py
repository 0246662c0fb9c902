"""The requests that a run can send to a node, and their answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

from remediator.model.base import Model
from remediator.model.facts import EventFilter, Fact, Probe
from remediator.model.plans import Call, Operation, Plan, Result


class MakePlans(Model):
    kind: Literal["plan"] = "plan"
    calls: list[tuple[str, Call]]
    """Each call with the node to plan it on, or with a cluster whose owner is to plan it."""


class Read(Model):
    kind: Literal["read"] = "read"
    target: str
    probes: list[Probe] = []
    filters: list[EventFilter] = []
    bookmarks: dict[str, Any] = {}
    """The position reached in the event logs, by node."""
    urgent: bool = False
    """Whether to give the read priority, because a lock is held until it is answered."""


class Apply(Model):
    kind: Literal["apply"] = "apply"
    operation: Operation
    timeout: float


class Inquire(Model):
    """Reads an operation's receipt. If the operation has not begun, this stops it from
    beginning."""

    kind: Literal["inquire"] = "inquire"
    operation: Operation


class Diagnose(Model):
    """Runs a `read_only` step. It has no receipt, because running it again does no harm."""

    kind: Literal["diagnose"] = "diagnose"
    id: str
    """Names this attempt at the step, as an operation's id does."""
    plan: Plan
    timeout: float


class Collect(Model):
    """Brings back the files that a step's `collect` names, as artifacts of the run."""

    kind: Literal["collect"] = "collect"
    id: str
    """The id of the step's operation, or of its `Diagnose`."""
    node: str
    paths: list[str]


Request = Annotated[
    MakePlans | Read | Apply | Inquire | Diagnose | Collect, Field(discriminator="kind")
]


@dataclass(frozen=True)
class Plans:
    plans: Sequence[Plan] = ()
    error: str | None = None
    transient: bool = False


@dataclass
class Reading:
    began: float
    owner: str | None = None
    """None if no node said that it owns the target."""
    facts: list[Fact] = field(default_factory=list)
    bookmarks: dict[str, Any] | None = None
    """The owner's new positions in its event logs, if they were read."""


@dataclass(frozen=True)
class Collected:
    summary: str
    """How many files were brought back, and what was left out and why. It quotes no content."""


Answer = Plans | Reading | Result | Collected
