"""Every template and expression in a playbook, and the names that each one reads."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from jinja2 import TemplateSyntaxError, meta, nodes

from remediator.config.document import Place
from remediator.config.playbook import Playbook
from remediator.config.steps import ActionKeys, Step
from remediator.detect.alerts import alert_conditions
from remediator.detect.conditions.condition import Condition
from remediator.detect.conditions.keys import ConditionKeys, ProbeKeys
from remediator.detect.conditions.kinds import alert
from remediator.detect.playbook import Verify
from remediator.model import templates
from remediator.model.templates import Evaluator, duration, holds, interval, render

RESERVED = frozenset({"node", "event", "incident", "steps"})
_IN_RUN = frozenset({"incident", "steps"})
_ALERT = frozenset({"alert"})
DISCOVERED = frozenset({"windows_version", "exchange_version", "log_path"})
"""Vars that are passed to every script. They override what the script would discover on the
node."""


@dataclass(frozen=True)
class NamesRead:
    read: frozenset[str]
    needed: frozenset[str]
    """The names that must have a value, because no `| default` or `is defined` guards them."""
    steps: frozenset[str]
    """The ids of the steps whose results are read. `*` stands for any that is chosen later."""


@dataclass(frozen=True)
class Use:
    """One template or expression in a playbook, with the function that evaluates it."""

    place: Place
    source: Any
    read: Evaluator
    sees: frozenset[str] = frozenset()
    """The names that the template may read, besides `node` and the vars."""
    earlier: tuple[str, ...] | None = None
    """The ids of the steps whose results the template may read, where that is known."""

    @property
    def given_by_run(self) -> frozenset[str]:
        """The names that are not vars. `item` is one only in a step that has `for_each`, and
        `alert` only in a playbook that takes alerts, so that older vars keep those names."""
        return RESERVED | self.sees

    @cached_property
    def names(self) -> NamesRead:
        """The names that the template reads. Raises TemplateError if it cannot be parsed."""
        if self.read is holds:
            return _names(templates.braced(self.source))
        return _names(self.source) if templates.is_template(self.source) else _names("")


@cache
def _names(source: str) -> NamesRead:
    try:
        tree = templates.environment.parse(source)
        read = frozenset(meta.find_undeclared_variables(tree))
    except (TemplateSyntaxError, RecursionError) as error:
        raise templates.TemplateError(f"not a valid template: {error}") from None
    guarded = {
        guard.node.name
        for guard in tree.find_all((nodes.Filter, nodes.Test))
        if isinstance(guard, nodes.Filter | nodes.Test)
        and guard.name in ("default", "d", "defined", "undefined")
        and isinstance(guard.node, nodes.Name)
    }
    return NamesRead(read, read - guarded, frozenset(_steps_in(tree)))


def _steps_in(node: nodes.Node) -> Iterator[str]:
    steps = nodes.Name("steps", "load")
    if isinstance(node, nodes.Getattr) and node.node == steps:
        yield "*" if hasattr(dict, node.attr) else node.attr
    elif isinstance(node, nodes.Getitem) and node.node == steps:
        yield str(node.arg.value) if isinstance(node.arg, nodes.Const) else "*"
    elif node == steps:
        yield "*"
    else:
        for child in node.iter_child_nodes():
            yield from _steps_in(child)


def _leaves(place: Place, condition: Condition) -> Iterator[tuple[Place, ConditionKeys]]:
    parts = condition.all or condition.any or []
    for at, part in enumerate(parts):
        yield from _leaves((*place, "all" if condition.all else "any", at), part)
    if not parts:
        yield place, condition.leaf()


def conditions(playbook: Playbook) -> Iterator[tuple[Place, ConditionKeys]]:
    """Each single condition in `trigger`, `verify` and `wait_until`, with `all` and `any`
    expanded."""
    for key, top in (("trigger", playbook.trigger), ("verify", playbook.verify)):
        if top:
            yield from _leaves((key,), top)
    for step, place, _ in playbook.every_step():
        if step.wait_until:
            yield from _leaves((*place, "wait_until"), step.wait_until)


def _values(place: Place, value: Any, sees: frozenset[str]) -> Iterator[Use]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _values((*place, key), item, sees)
    elif templates.is_template(value):
        yield Use(place, value, render, sees)


def _condition(place: Place, leaf: ConditionKeys, sees: frozenset[str]) -> Iterator[Use]:
    for key, read in leaf.reads.items():
        if key in leaf.model_fields_set and getattr(leaf, key) is not None:
            yield Use((*place, key.rstrip("_")), getattr(leaf, key), read, sees)
    for key, pattern in leaf.patterns.items():
        written = {name: x for name, x in vars(pattern).items() if name != "where"}
        yield from _values((*place, key), written, sees)
        if pattern.where:
            yield Use((*place, key, "where"), pattern.where, holds, sees | {"event"})
    if isinstance(leaf, ProbeKeys):
        yield from _values((*place, "with"), leaf.with_, sees)
    if isinstance(leaf, alert.Condition):
        wanted, here = leaf.alert, (*place, "alert")
        yield from _values(here, wanted.model_dump(include={"name", "labels"}), sees)
        if wanted.where:
            yield Use((*here, "where"), wanted.where, holds, sees | _ALERT)
        yield from _values((*(here if wanted.node else place), "node"), leaf.node_template, _ALERT)


def _awaited(place: Place, condition: Verify, sees: frozenset[str]) -> Iterator[Use]:
    for here, leaf in _leaves(place, condition):
        yield from _condition(here, leaf, sees)
    if condition.timeout:
        yield Use((*place, "timeout"), condition.timeout, interval, sees)


def _action(place: Place, keys: ActionKeys, sees: frozenset[str]) -> Iterator[Use]:
    yield from _values((*place, "with"), keys.templated, sees)
    yield from _values((*place, "node"), keys.node, sees)
    if keys.timeout:
        yield Use((*place, "timeout"), keys.timeout, interval, sees)
    if keys.retry:
        yield Use((*place, "retry", "wait"), keys.retry.wait, duration, sees)


def uses_of_action(keys: ActionKeys) -> Iterator[Use]:
    """The templates in the parameters of a step or a rollback."""
    return _values(("with",), keys.templated, _IN_RUN)


def uses_of_step(step: Step, place: Place = ()) -> Iterator[Use]:
    """A step's own templates, without those of the steps in its block."""
    sees = _IN_RUN if step.for_each is None else _IN_RUN | {"item"}
    yield from _values((*place, "for_each"), step.for_each, _IN_RUN)
    yield from _action(place, step, sees)
    for at, rollback in enumerate(step.rollback):
        yield from _action((*place, "rollback", at), rollback, sees)
    if step.when:
        yield Use((*place, "when"), step.when, holds, sees)
    if step.undo_after:
        yield Use((*place, "undo_after"), step.undo_after, interval, sees)
    if step.wait:
        yield Use((*place, "wait"), step.wait, duration, sees)
    if step.wait_until:
        yield from _awaited((*place, "wait_until"), step.wait_until, sees)


def uses(playbook: Playbook) -> Iterator[Use]:
    if not alert_conditions(playbook.trigger):
        return _uses(playbook)
    return (
        replace(x, sees=x.sees | _ALERT) if "incident" in x.sees or x.place == ("per",) else x
        for x in _uses(playbook)
    )


def _uses(playbook: Playbook) -> Iterator[Use]:
    for place, leaf in _leaves(("trigger",), playbook.trigger) if playbook.trigger else ():
        yield from _condition(place, leaf, frozenset())
    triggering = playbook.trigger.probes if playbook.trigger else set()
    for name, probe in playbook.probes.items():
        sees = frozenset() if name in triggering else _IN_RUN
        yield from _values(("probes", name, "parameters"), probe.parameters, sees)
        yield Use(("probes", name, "every"), probe.every, interval)
    yield from _values(("per",), playbook.per, frozenset({"event"}))
    ids: dict[str, str | int] = {}
    for step, place, _ in playbook.every_step():
        earlier = tuple(id for id, key in ids.items() if key in ("steps", place[0]))
        yield from (replace(use, earlier=earlier) for use in uses_of_step(step, place))
        ids |= {step.id: place[0]} if step.id else {}
    if playbook.verify:
        every = tuple(ids) if playbook.steps else None
        yield from (
            replace(x, earlier=every) for x in _awaited(("verify",), playbook.verify, _IN_RUN)
        )
    if playbook.grace:
        yield Use(("grace",), playbook.grace, duration)
    yield Use(("cooldown",), playbook.cooldown, duration)


def vars_of(playbook: Playbook) -> set[str]:
    """The names of the vars that the playbook declares or reads."""
    return set(playbook.vars).union(*(use.names.read - use.given_by_run for use in uses(playbook)))
