"""Checks that the actions, probes, parameters, variables and rungs that a playbook names exist."""

from collections.abc import Collection, Iterable
from typing import Any

from remediator.actions.declaration import Catalogue, Definition
from remediator.config.document import Document, Place
from remediator.config.parameters import resolve_boolean, type_mismatch
from remediator.config.playbook import Playbook, Step
from remediator.config.template_uses import RESERVED, Use, conditions, uses
from remediator.detect.conditions.keys import ProbeKeys
from remediator.model.templates import TemplateError, is_template
from remediator.model.text import hint

MOST_RUNGS = 50
_EVENT = ("log", "source", "id", "level", "time", "computer", "params", "message")
_RESULT = ("status", "changed", "output")
_FIELDS: dict[tuple[str, ...], tuple[str, ...]] = {
    ("node",): ("name", "address", "groups", "cluster", "via"),
    ("event",): _EVENT,
    ("incident",): ("key", "event", "events"),
    ("incident", "event"): _EVENT,
}


def check_playbook(
    document: Document, playbook: Playbook, catalogue: Catalogue, broken: Collection[str]
) -> bool:
    """Reports a playbook's mistakes. Returns False if one of its templates cannot be parsed.

    `broken` names the actions and probes whose own errors have already been reported.
    """
    for name in playbook.vars:
        if name in RESERVED:
            document.report(
                ["vars", name], f"`{name}` is a reserved name; give the var another name"
            )
        elif not name.isidentifier():
            document.report(["vars", name], "a var's name is made of letters, digits and _")
    if (
        playbook.per
        and playbook.trigger
        and not any(x.takes_per for x in playbook.trigger.leaves())
    ):
        document.report(
            ["per"], "`per` needs an `event` condition in the trigger; add one, or remove `per`"
        )
    for place, leaf in conditions(playbook):
        if not isinstance(leaf, ProbeKeys) or leaf.probe_name in {*broken, *playbook.probes}:
            continue
        if leaf.probe_name in catalogue.probes:
            _check_parameters(document, place, catalogue.probes[leaf.probe_name], leaf.with_)
        else:
            near = hint(leaf.probe_name, [*catalogue.probes, *playbook.probes])
            document.report([*place, leaf.kind()], f"unknown probe `{leaf.probe_name}`{near}")
    for at, step in enumerate(playbook.steps):
        if step.id and step.id in (earlier.id for earlier in playbook.steps[:at]):
            document.report(["steps", at, "id"], f"an earlier step has the id `{step.id}` too")
        if step.action in catalogue.actions:
            _check_step(document, ("steps", at), step, catalogue)
        elif step.action not in broken:
            near = hint(step.action, catalogue.actions)
            document.report(["steps", at, "action"], f"unknown action `{step.action}`{near}")
    document.report_ambiguous()
    parsed = [_check_names(document, playbook, use) for use in uses(playbook)]
    return all(parsed)


def _check_step(document: Document, place: Place, step: Step, catalogue: Catalogue) -> None:
    action = catalogue.actions[step.action]
    _check_parameters(document, place, action, step.with_)
    if step.retry and not (step.idempotent or action.declaration.idempotent):
        cause = "`retry` could make the change twice; say `idempotent: true` if that is harmless"
        document.report([*place, "retry"], cause)
    if step.undo_after and not action.declaration.undoable:
        document.report([*place, "undo_after"], f"{step.action} has no undo; remove `undo_after`")


def _check_parameters(
    document: Document, place: Place, definition: Definition, given: dict[str, Any]
) -> None:
    declared = definition.declaration.parameters
    for name, value in given.items():
        here = (*place, "with", name)
        if name not in declared:
            document.ambiguous.pop(here, None)
            document.report(
                here, f"{definition.name} has no parameter `{name}`{hint(name, declared)}"
            )
            continue
        given[name] = value = resolve_boolean(document, here, declared[name], value)
        if not is_template(value) and (cause := type_mismatch(declared[name], value)):
            document.report(here, f"`{name}` {cause}")
    for name, parameter in declared.items():
        if parameter.required and given.get(name) is None:
            document.report([*place, "with"], f"{definition.name} needs `{name}` under `with`")


def _check_names(document: Document, playbook: Playbook, use: Use) -> bool:
    try:
        names = use.names
    except TemplateError as error:
        document.report(use.place, str(error))
        return False
    for name in (names.read & RESERVED) - use.sees - {"node"}:
        sees = ", ".join(f"`{each}`" for each in sorted(use.sees | {"node"}))
        also = "; write `incident.event`" if name == "event" and "incident" in use.sees else ""
        document.report(use.place, f"`{name}` is not known here, only {sees} and the vars{also}")
    done = playbook.steps[: int(use.place[1])] if use.place[0] == "steps" else playbook.steps
    ids = tuple(step.id for step in done if step.id)
    fields = _FIELDS | {("steps", each): _RESULT for each in ids}
    for *owner, field in names.paths:
        known = ids if owner == ["steps"] and playbook.steps else fields.get(tuple(owner))
        if known is not None and field not in known and not hasattr(dict, field):
            what = "no earlier step has the id" if owner == ["steps"] else f"`{owner[-1]}` has no"
            document.report(use.place, f"{what} `{field}`{hint(field, known)}")
    return True


def valid_ladders(
    playbooks: dict[str, Playbook], documents: dict[str, Document], names: Iterable[str]
) -> set[str]:
    """Returns the playbooks in `names` whose ladders are valid, and reports the others.

    In a valid ladder every rung exists, there is no loop, and there are not too many rungs.
    """
    sizes: dict[str, int | None] = {}

    def size(name: str, way: list[str]) -> int | None:
        if name in sizes or name not in playbooks:
            return sizes.get(name)
        below: list[int | None] = []
        for at, rung in enumerate(playbooks[name].ladder):
            cause = None
            if rung not in playbooks and rung not in documents:
                cause = f"no playbook is named `{rung}`{hint(rung, playbooks)}"
            elif rung in way:
                cause = f"the ladder loops: {' -> '.join([*way[way.index(rung) :], rung])}"
            elif len(way) > MOST_RUNGS:
                cause = f"ladders are nested more than {MOST_RUNGS} deep"
            if cause and name in documents:
                documents[name].report(["ladder", at], cause)
            below.append(None if cause else size(rung, [*way, rung]))
        total = None if None in below else sum(filter(None, below)) or 1
        if total and total > MOST_RUNGS:
            documents[name].report(
                ["ladder"], f"more than {MOST_RUNGS} rungs, counting those of nested ladders"
            )
            total = None
        sizes[name] = total
        return total

    return {name for name in names if size(name, [name])}
