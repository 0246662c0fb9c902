"""What a run is to do, fixed when it begins: later edits to the playbook do not reach it."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import ConfigDict, Field

from remediator.config.inventory import Node
from remediator.config.playbook import Playbook, Step
from remediator.config.site import Site
from remediator.model.base import Model, canonical, sha256
from remediator.model.plans import Binding, Call, Plan
from remediator.model.references import Values

Kind = Literal["incident", "manual", "timed_undo", "manual_undo"]


class Rung(Model):
    name: str
    steps: list[Step]
    context: Values
    within: list[str] = []
    """The ladders between the run's playbook and this rung. For an undo, what it undoes."""

    @property
    def names(self) -> list[str]:
        """Each name by which a pause or an override can reach it."""
        return [*self.within, self.name]


class Cause(Model):
    """The incident that a run is for."""

    id: str
    key: str = ""
    opened_at: float
    scheduled: bool = False
    routine: bool = False
    """A schedule alone opened it, so there is no fault."""
    folded: bool = False
    """It stands for the keys past `guards.open_keys`, and is only for a person to read."""
    events: list[dict[str, Any]] = []
    evidence: list[str] = []


class Operator(Model):
    """The person who starts a manual run, and how it gets its answers."""

    name: str
    known: bool = True
    """False where the site lists approvers and they are none of them."""
    yes: bool = False
    asks: bool = False
    """They are at a terminal."""
    waits: bool = False
    """Others may answer, from chat or with `approve`."""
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
    """A digest of the site's playbooks that it was made from. Empty if a file was named instead."""
    dry_run: bool = False
    incident: Cause | None = None
    operator: Operator | None = None
    undoes: str | None = None
    """The run whose changes an undo puts back."""
    undoes_rungs: list[str] = []
    """That run's rungs, since a pause of one holds the undo too."""
    changed_on: list[str] = []
    """For each step of an undo, the node where its change was made."""
    approved_as: list[Binding | None] = []
    """For each step of an undo, what it stood for when it was approved with its change. None if the
    approved plan did not have it."""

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
    return sha256(canonical([way[-1].as_json() for way in site.ways(playbook)]))


def undo_spec(
    original: Spec, calls: list[tuple[Plan, Call]], id: str, operator: Operator | None
) -> Spec:
    """Each call comes with the plan of the change that it puts back."""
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
