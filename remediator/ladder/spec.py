"""What a run is to do, fixed when it begins, so later edits to the playbook do not affect it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal

from pydantic import ConfigDict, Field

from remediator.config.playbook import Playbook
from remediator.config.steps import Listed, Step, in_order
from remediator.detect.playbook import OwnProbe
from remediator.model.base import Model
from remediator.model.plans import Binding, Part
from remediator.model.references import Values

Kind = Literal["incident", "manual", "timed_undo", "manual_undo", "cleanup", "rollout"]
ANY_UNIT = "*"
ROLLOUT = "rollout"
"""The action of the one plan that stands for all the plans of a rollout."""


class Rung(Model):
    """One playbook's steps, or one part of its cleanup."""

    name: str
    steps: list[Step]
    context: Values
    within: list[str] = []
    """The ladders between the run's playbook and this rung. For an undo, the undone rungs."""
    probes: dict[str, OwnProbe] = {}
    """The playbook's own probes, if a step has `wait_until`."""
    part: Part | None = None
    follows: list[int] = []
    """A cleanup is due if one of these rungs began a change."""

    @property
    def names(self) -> list[str]:
        """The names by which a pause or a policy override can select this rung."""
        return [*self.within, self.name]

    @property
    def label(self) -> str:
        return f"{self.name} ({self.part})" if self.part else self.name

    @cached_property
    def listed(self) -> list[Listed]:
        """The steps in the order of running. A step's number is its place in this list."""
        return list(in_order(self.steps))


class Cause(Model):
    """The incident that a run is for."""

    id: str
    key: str = ""
    opened_at: float
    scheduled: bool = False
    routine: bool = False
    """A schedule alone opened the incident, so there is no fault."""
    folded: bool = False
    """The incident lists the keys over `guards.open_keys`, and is only for a person to read."""
    events: list[dict[str, Any]] = []
    alerts: list[dict[str, Any]] = []
    """The alerts that opened the incident. Others may join it later."""
    evidence: list[str] = []


class Operator(Model):
    """The person who starts a manual run, and how the run gets its approvals."""

    name: str
    known: bool = True
    """False if the site lists approvers and this person is not one of them."""
    yes: bool = False
    asks: bool = False
    """The person is at a terminal, and can be asked to approve."""
    waits: bool = False
    """The run waits for others to answer, from chat or with `remediate approve`."""
    key: str = ""
    """Stands for `incident.key`, in a playbook with `per`."""
    overrides: list[str] = []
    reason: str = ""


class Member(Model):
    """A node of a rollout, with all that makes its run differ from another node's."""

    node: str
    target: str
    unit: str
    contexts: list[Values]
    """The spec's own context, and then that of each rung and each part of the cleanup."""
    may_need: list[str] = []


class Rollout(Model):
    members: list[Member]
    batch: int = 1
    max_failures: int = 0
    pause_between: float = 0
    deadline: float
    """No node is begun after this time, and the rollout's approval covers nothing after it."""


class Spec(Model):
    model_config = ConfigDict(populate_by_name=True)

    id: str
    kind: Kind
    playbook: Playbook
    rungs: list[Rung]
    context: Values
    node: str
    target: str
    unit: str = Field(alias="scope")
    """The node's cluster, or the node if it is in none. A unit has one change at a time."""
    source: str = ""
    """A digest of the site's playbooks that the run uses. Empty if it was started from a file."""
    dry_run: bool = False
    incident: Cause | None = None
    operator: Operator | None = None
    undoes: str | None = None
    """The run whose changes an undo puts back."""
    undoes_rungs: list[str] = []
    """The rungs of the undone run. A pause on any of them blocks the undo too."""
    changed_on: list[str] = []
    """For each step of an undo, the node where its change was made."""
    approved_as: list[Binding | None] = []
    """For each step of an undo, the binding of the plan that it was approved with. None if that
    plan did not include the step."""
    puts_back: list[str | None] = []
    """For each step of an undo that is a playbook's `rollback`, the operation that it undoes."""
    cleanup: list[Rung] = []
    """The rollbacks, `on_failure` and `finally`, in the order of running. Their numbers go on from
    those of the rungs."""
    may_need: list[str] = []
    """The other units that steps with `node` may change. `*` stands for any."""
    parent: str | None = None
    """For a cleanup, the run that owed it. For a node's run in a rollout, the rollout."""
    begin_by: float | None = None
    """For a node's run in a rollout, the rollout's deadline."""
    rollout: Rollout | None = None

    def rung(self, number: int) -> Rung:
        return [*self.rungs, *self.cleanup][number]

    def is_rollback(self, undo_step: int) -> bool:
        return bool(self.puts_back and self.puts_back[undo_step])

    @property
    def origin(self) -> str:
        """The run whose changes this run's rollback puts back."""
        return self.parent if self.parent and self.kind == "cleanup" else self.id

    @property
    def units(self) -> set[str]:
        return {x.unit for x in self.rollout.members} if self.rollout else {self.unit}

    @property
    def actor(self) -> str:
        return self.operator.name if self.operator else "daemon"

    @property
    def incident_id(self) -> str | None:
        return self.incident.id if self.incident else None

    @property
    def has_alerts(self) -> bool:
        return bool(self.incident and self.incident.alerts)

    @property
    def key(self) -> str:
        source = self.incident or self.operator
        return source.key if source else ""

    def seen_by(self, context: Mapping[str, Any]) -> dict[str, Any]:
        """A template's context, with the incident added."""
        return with_incident(context, self.key, self.incident)


def with_incident(context: Mapping[str, Any], key: str, cause: Cause | None) -> dict[str, Any]:
    events, alerts = (cause.events, cause.alerts) if cause else ([], [])
    latest = {"event": events[-1]} if events else {}
    incident = {"key": key, "events": events, "alerts": alerts, **latest}
    return {**context, "incident": incident, **({"alert": alerts[0]} if alerts else {})}
