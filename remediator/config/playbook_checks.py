"""Checks that the actions, probes, parameters, variables and rungs that a playbook names exist."""

from collections.abc import Collection, Iterable
from typing import Any

from remediator.actions.declaration import Catalogue, Definition
from remediator.config.alert_checks import check_alerts
from remediator.config.document import Document, Place
from remediator.config.name_checks import check_names
from remediator.config.parameters import resolve_boolean, type_mismatch
from remediator.config.playbook import Playbook
from remediator.config.request_checks import check_requests
from remediator.config.steps import ActionKeys, Step
from remediator.config.template_uses import RESERVED, conditions, uses
from remediator.detect.conditions.keys import ProbeKeys
from remediator.model.scripts import OWN_SCRIPT
from remediator.model.templates import is_template
from remediator.model.text import hint

MOST_RUNGS = 50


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
            ["per"],
            "`per` needs an `event` or `alert` condition in the trigger; add one, or remove `per`",
        )
    for place, leaf in conditions(playbook):
        if not isinstance(leaf, ProbeKeys) or leaf.probe_name in {*broken, *playbook.probes}:
            continue
        if leaf.probe_name in catalogue.probes:
            _check_parameters(document, place, catalogue.probes[leaf.probe_name], leaf.with_)
        else:
            near = hint(leaf.probe_name, [*catalogue.probes, *playbook.probes])
            document.report([*place, leaf.kind()], f"unknown probe `{leaf.probe_name}`{near}")
    ids: set[str] = set()
    for step, place, _ in playbook.every_step():
        if step.id in ids:
            document.report([*place, "id"], f"an earlier step has the id `{step.id}` too")
        ids |= {step.id} if step.id else set()
        if step.rollback and place[0] != "steps":
            document.report([*place, "rollback"], f"a step of `{place[0]}` is never put back")
        if step.undo_after and place[0] != "steps":
            document.report([*place, "undo_after"], f"a step of `{place[0]}` is never put back")
    for place, keys in playbook.every_action():
        if keys.action in catalogue.actions:
            _check_step(document, place, keys, catalogue)
        elif keys.action not in broken:
            near = hint(keys.action, catalogue.actions)
            document.report([*place, "action"], f"unknown action `{keys.action}`{near}")
    check_alerts(document, playbook)
    check_requests(document, playbook, catalogue)
    document.report_ambiguous()
    parsed = [check_names(document, use) for use in uses(playbook)]
    return all(parsed)


def _check_step(document: Document, place: Place, step: ActionKeys, catalogue: Catalogue) -> None:
    action = catalogue.actions[step.action]
    _check_parameters(document, place, action, step.with_)
    read_only = isinstance(step, Step) and step.read_only
    if step.retry and not (step.idempotent or action.declaration.idempotent or read_only):
        cause = "`retry` could make the change twice; say `idempotent: true` if that is harmless"
        document.report([*place, "retry"], cause)
    if isinstance(step, Step) and step.undo_after and not action.declaration.undoable:
        document.report([*place, "undo_after"], f"{step.action} has no undo; remove `undo_after`")
    if read_only and not (step.action == OWN_SCRIPT or action.declaration.read_only):
        cause = f"{step.action} is not declared `read_only`, so it counts as a change"
        document.report([*place, "read_only"], f"{cause}; remove `read_only`")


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
