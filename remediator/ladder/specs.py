"""Makes the spec of a run from the site's files, and the spec of an undo from a run's changes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from remediator.config.inventory import Node
from remediator.config.playbook import Playbook
from remediator.config.site import Site
from remediator.config.steps import Step, in_order
from remediator.ladder import steps
from remediator.ladder.spec import ANY_UNIT, Operator, Rung, Spec
from remediator.model.base import canonical, sha256
from remediator.model.plans import Binding, Call, Plan

Way = Sequence[Playbook]


def spec_for(
    site: Site,
    playbook: Playbook,
    node: Node,
    *,
    given: Mapping[str, Any] | None = None,
    **fields: Any,
) -> Spec:
    ways, rung = site.rungs(playbook), partial(_rung, site, node, given)
    rungs, cleanup = [rung(way, way[-1].steps) for way in ways], list(_cleanup(ways, rung))
    units = {unit for each in (*rungs, *cleanup) for unit in _units_named(site, each)}
    return Spec(
        playbook=playbook,
        rungs=rungs,
        cleanup=cleanup,
        context=site.context([playbook], node, given),
        node=node.name,
        target=site.inventory.target(node, playbook.scope),
        unit=node.unit,
        may_need=sorted(units - {node.unit}),
        source=source_of(site, playbook) if site.playbooks.get(playbook.name) is playbook else "",
        **fields,
    )


def source_of(site: Site, playbook: Playbook) -> str:
    return sha256(canonical([way[-1].as_json() for way in site.playbook_paths(playbook)]))


def _rung(
    site: Site, node: Node, given: Mapping[str, Any] | None, way: Way, own: list[Step], **keys: Any
) -> Rung:
    waits = any(each.step.wait_until for each in in_order(own))
    return Rung(
        name=way[-1].name,
        steps=own,
        context=site.context(way, node, given),
        within=[ladder.name for ladder in way[1:-1]],
        probes=way[-1].probes if waits else {},
        **keys,
    )


def _cleanup(ways: Sequence[Way], rung: Callable[..., Rung]) -> Iterator[Rung]:
    """Within each part the latest rung comes first, and a ladder comes after its rungs."""
    for number, way in reversed(list(enumerate(ways))):
        if any(playbook.on_failure == "rollback" for playbook in way):
            yield rung(way, [], part="rollback", follows=[number])
    below: dict[tuple[str, ...], tuple[Way, list[int]]] = {}
    for number, way in enumerate(ways):
        for path in (way[: depth + 1] for depth in range(len(way))):
            below.setdefault(tuple(x.name for x in path), (path, []))[1].append(number)
    for part in ("on_failure", "finally"):
        for path, numbers in reversed(below.values()):
            if own := path[-1].step_lists[part]:
                yield rung(path, own, part=part, follows=numbers)


def _units_named(site: Site, rung: Rung) -> Iterator[str]:
    """A name that the inventory lacks is kept, so that the run stops before it changes anything."""
    for (step, _, blocks), name in steps.other_nodes(rung):
        if not step.action or step.read_only:
            continue
        if name is None:
            yield ANY_UNIT
        elif node := site.inventory.find(name):
            yield node.unit
        elif not any(each.when for each in (*blocks, step)):
            yield name


class UndoCall(NamedTuple):
    plan: Plan
    """The plan of the change that it undoes."""
    call: Call
    operation: str = ""


def undo_step(plan: Plan, call: Call) -> Step:
    keys = next((each.keys for each in plan.rollback if each.call == call), {})
    return Step.model_validate({"action": call.action, "with": call.parameters, **keys})


def undo_spec(
    original: Spec, calls: Sequence[UndoCall], id: str, operator: Operator | None
) -> Spec:
    own = [undo_step(each.plan, each.call) for each in calls]
    name, rungs = original.playbook.name, [x for rung in original.rungs for x in rung.names]
    return Spec(
        id=id,
        kind="manual_undo" if operator else "timed_undo",
        playbook=Playbook(name=name, summary=f"Undo what {original.id} changed.", steps=own),
        rungs=[Rung(name="undo", steps=own, context={}, within=rungs)],
        context={},
        node=original.node,
        target=original.target,
        unit=original.unit,
        may_need=original.may_need,
        operator=operator,
        undoes=original.id,
        undoes_rungs=rungs,
        changed_on=[x.plan.host for x in calls],
        approved_as=[
            (x.plan.binding or Binding()) if x.call in x.plan.undo else None for x in calls
        ],
        puts_back=[x.operation if x.plan.rollback else None for x in calls],
    )
