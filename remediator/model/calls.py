"""What a run can ask of a node, and what comes back."""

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
    """Each with its node, or with the cluster whose owner is to be asked."""


class Read(Model):
    kind: Literal["read"] = "read"
    target: str
    probes: list[Probe] = []
    filters: list[EventFilter] = []
    bookmarks: dict[str, Any] = {}
    """By node."""
    urgent: bool = False
    """A lock is held until it is answered."""


class Apply(Model):
    kind: Literal["apply"] = "apply"
    operation: Operation
    timeout: float


class Inquire(Model):
    """Ask an operation's receipt. If the operation has not begun, it now never will."""

    kind: Literal["inquire"] = "inquire"
    operation: Operation


Request = Annotated[MakePlans | Read | Apply | Inquire, Field(discriminator="kind")]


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
    """The owner's, if its logs were read."""


Answer = Plans | Reading | Result
