"""What a run is to do, fixed when it begins, so later edits to the playbook do not affect it."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import ConfigDict, Field

from remediator.config.inventory import Node
from remediator.config.playbook import Playbook
from remediator.config.site import Site
from remediator.config.steps import Step
from remediator.model.base import Model, canonical, sha256
from remediator.model.plans import Binding, Call, Plan
from remediator.model.references import Values

Kind = Literal["incident", "manual", "timed_undo", "manual_undo"]


class Rung(Model):
    name: str
    steps: list[Step]
    context: Values
    within: list[str] = []
    """The ladders between the run's playbook and this rung. For an undo, the undone rungs."""

    @property
    def names(self) -> list[str]:
        """The names by which a pause or a policy override can select this rung."""
        return [*self.within, self.name]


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

    @property
    def actor(self) -> str:
        return self.operator.name if self.operator else "daemon"

    @property
    def incident_id(self) -> str | None:
        return self.incident.id if self.incident else None

    @property
    def key(self) -> str:
        source = self.incident or self.operator
        return source.key if source else ""

    def seen_by(self, context: Mapping[str, Any]) -> dict[str, Any]:
        """A template's context, with the incident added."""
        return with_incident(context, self.key, self.incident.events if self.incident else [])


def with_incident(
    context: Mapping[str, Any], key: str, events: list[dict[str, Any]]
) -> dict[str, Any]:
    latest = {"event": events[-1]} if events else {}
    return {**context, "incident": {"key": key, "events": events, **latest}}


def spec_for(
    site: Site,
    playbook: Playbook,
    node: Node,
    *,
    given: Mapping[str, Any] | None = None,
    **fields: Any,
) -> Spec:
    return Spec(
        playbook=playbook,
        rungs=[
            Rung(
                name=way[-1].name,
                steps=way[-1].steps,
                context=site.context(way, node, given),
                within=[ladder.name for ladder in way[1:-1]],
            )
            for way in site.rungs(playbook)
        ],
        context=site.context([playbook], node, given),
        node=node.name,
        target=site.inventory.target(node, playbook.scope),
        unit=node.unit,
        source=source_of(site, playbook) if site.playbooks.get(playbook.name) is playbook else "",
        **fields,
    )


def source_of(site: Site, playbook: Playbook) -> str:
    return sha256(canonical([way[-1].as_json() for way in site.playbook_paths(playbook)]))


def undo_spec(
    original: Spec, calls: list[tuple[Plan, Call]], id: str, operator: Operator | None
) -> Spec:
    """The spec of an undo. `calls` pairs each undo call with the plan of the change it undoes."""
    steps = [Step.model_validate({"action": x.action, "with": x.parameters}) for _, x in calls]
    name, rungs = original.playbook.name, [x for rung in original.rungs for x in rung.names]
    return Spec(
        id=id,
        kind="manual_undo" if operator else "timed_undo",
        playbook=Playbook(name=name, summary=f"Undo what {original.id} changed.", steps=steps),
        rungs=[Rung(name="undo", steps=steps, context={}, within=rungs)],
        context={},
        node=original.node,
        target=original.target,
        unit=original.unit,
        operator=operator,
        undoes=original.id,
        undoes_rungs=rungs,
        changed_on=[plan.host for plan, _ in calls],
        approved_as=[(plan.binding or Binding()) if x in plan.undo else None for plan, x in calls],
    )


def call_of(spec: Spec, step: Step, context: Mapping[str, Any]) -> Call:
    """An undo's parameters came from a node, so they are never rendered."""
    parameters = step.with_ if spec.undoes else step.parameters(context)
    return Call(action=step.action, parameters=parameters)
