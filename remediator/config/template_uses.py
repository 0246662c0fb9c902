"""Every template and expression in a playbook, and the names that each one reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from jinja2 import TemplateSyntaxError, meta, nodes

from remediator.config.document import Place
from remediator.config.playbook import Playbook
from remediator.detect.conditions.condition import Condition
from remediator.detect.conditions.keys import ConditionKeys, ProbeKeys
from remediator.model import templates
from remediator.model.templates import Evaluator, duration, holds, interval, render

RESERVED = frozenset({"node", "event", "incident", "steps"})
DISCOVERED = frozenset({"windows_version", "exchange_version", "log_path"})
"""Vars that are passed to every script. They override what the script would discover on the
node."""


@dataclass(frozen=True)
class NamesRead:
    read: frozenset[str]
    needed: frozenset[str]
    """The names that must have a value, because no `| default` or `is defined` guards them."""
    paths: frozenset[tuple[str, ...]]
    """The attribute paths that are read, such as ("incident", "event", "id")."""


@dataclass(frozen=True)
class Use:
    """One template or expression in a playbook, with the function that evaluates it."""

    place: Place
    source: Any
    read: Evaluator
    sees: frozenset[str] = frozenset()
    """The names that the template may read, besides `node` and the vars."""

    @property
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
    paths = (_path(each) for each in tree.find_all(nodes.Getattr))
    return NamesRead(read, read - guarded, frozenset(path for path in paths if path[0] in read))


def _path(node: nodes.Node) -> tuple[str, ...]:
    if isinstance(node, nodes.Getattr):
        return (*_path(node.node), node.attr)
    return (node.name if isinstance(node, nodes.Name) else "",)


def conditions(playbook: Playbook) -> Iterator[tuple[Place, ConditionKeys]]:
    """Each single condition in `trigger` and `verify`, with `all` and `any` expanded."""

    def walk(place: Place, condition: Condition) -> Iterator[tuple[Place, ConditionKeys]]:
        parts = condition.all or condition.any or []
        for at, part in enumerate(parts):
            yield from walk((*place, "all" if condition.all else "any", at), part)
        if not parts:
            yield place, condition.leaf()

    for key, top in (("trigger", playbook.trigger), ("verify", playbook.verify)):
        if top:
            yield from walk((key,), top)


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
        yield from _values((*place, key), pattern.model_dump(exclude={"where"}), sees)
        if pattern.where:
            yield Use((*place, key, "where"), pattern.where, holds, sees | {"event"})
    if isinstance(leaf, ProbeKeys):
        yield from _values((*place, "with"), leaf.with_, sees)


def uses(playbook: Playbook) -> Iterator[Use]:
    in_run = frozenset({"incident", "steps"})
    for place, leaf in conditions(playbook):
        yield from _condition(place, leaf, in_run if place[0] == "verify" else frozenset())
    triggering = playbook.trigger.probes if playbook.trigger else set()
    for name, probe in playbook.probes.items():
        sees = frozenset() if name in triggering else in_run
        yield from _values(("probes", name, "parameters"), probe.parameters, sees)
        yield Use(("probes", name, "every"), probe.every, interval)
    yield from _values(("per",), playbook.per, frozenset({"event"}))
    for at, step in enumerate(playbook.steps):
        # A script is never a template.
        given = {key: value for key, value in step.with_.items() if key != "script"}
        yield from _values(("steps", at, "with"), given, in_run)
        if step.when:
            yield Use(("steps", at, "when"), step.when, holds, in_run)
        for key in ("timeout", "undo_after"):
            if getattr(step, key):
                yield Use(("steps", at, key), getattr(step, key), interval, in_run)
        if step.retry:
            yield Use(("steps", at, "retry", "wait"), step.retry.wait, duration, in_run)
    if playbook.verify and playbook.verify.timeout:
        yield Use(("verify", "timeout"), playbook.verify.timeout, interval, in_run)
    if playbook.grace:
        yield Use(("grace",), playbook.grace, duration)
    yield Use(("cooldown",), playbook.cooldown, duration)


def vars_of(playbook: Playbook) -> set[str]:
    """The names of the vars that the playbook declares or reads."""
    return set(playbook.vars).union(*(use.names.read for use in uses(playbook))) - RESERVED
