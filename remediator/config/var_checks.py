"""Checks that a playbook's templates can be evaluated with the vars that a node gives them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from remediator.actions.declaration import Catalogue, Definition, Parameter
from remediator.config.inventory import Node
from remediator.config.parameters import type_mismatch
from remediator.config.playbook import Playbook
from remediator.config.template_uses import RESERVED, Use, conditions, uses
from remediator.detect.conditions.keys import ProbeKeys
from remediator.model.secrets import is_in_store, names_in
from remediator.model.templates import NeedsStore, TemplateError, holds
from remediator.model.text import hint

ANY_NODE = Node.model_construct(name="", address="")
"""A placeholder node with no vars, for checking a playbook with only its defaults."""


@dataclass(frozen=True)
class TemplateFault:
    use: Use
    cause: str
    missing: str = ""
    """The var that has no value, if that is the fault."""


class TemplateChecker:
    """Evaluates one playbook's templates. A template is not evaluated twice with the same
    values."""

    def __init__(self, playbook: Playbook, catalogue: Catalogue) -> None:
        self.uses = [(use, _parameter(playbook, catalogue, use)) for use in uses(playbook)]
        self.tried: set[tuple[int, str]] = set()

    @cached_property
    def names(self) -> set[str]:
        """The vars that the templates read."""
        return set().union(*(use.names.read - use.given_by_run for use, _ in self.uses))

    def faults(self, context: Mapping[str, Any]) -> Iterator[TemplateFault]:
        for at, (use, parameter) in enumerate(self.uses):
            names = use.names
            values = {name: context[name] for name in names.read if name in context}
            if (tried := (at, repr(values))) in self.tried:
                continue
            lacking = names.needed - use.given_by_run - context.keys()
            for name in sorted(lacking):
                near = hint(name, context.keys() - RESERVED)
                yield TemplateFault(use, f"unknown variable `{name}`{near}", missing=name)
            # A template that reads the node, an incident or a secret can be evaluated only on use.
            # No template sees a secret in a store, so those make no difference.
            secrets = list(names_in(values))
            if lacking or names.read & use.given_by_run or not all(map(is_in_store, secrets)):
                continue
            self.tried.add(tried)
            if use.read is holds and not secrets:
                continue
            key = next(step for step in reversed(use.place) if isinstance(step, str))
            try:
                value = use.read(use.source, context)
            except TemplateError as error:
                if use.read is not holds or isinstance(error, NeedsStore):
                    yield TemplateFault(use, f"`{key}`: {error}")
            else:
                if parameter and (cause := type_mismatch(parameter, value)):
                    yield TemplateFault(use, f"`{key}`: {use.source} {cause}")


def _parameter(playbook: Playbook, catalogue: Catalogue, use: Use) -> Parameter | None:
    """The declared parameter whose whole value is this template, if there is one."""
    if use.place[-2:-1] != ("with",):
        return None
    definition: Definition | None
    if keys := dict(playbook.every_action()).get(tuple(use.place[:-2])):
        definition = catalogue.actions.get(keys.action)
    else:
        leaf = dict(conditions(playbook)).get(use.place[:-2])
        name = leaf.probe_name if isinstance(leaf, ProbeKeys) else ""
        definition = None if name in playbook.probes else catalogue.probes.get(name)
    return definition.declaration.parameters.get(str(use.place[-1])) if definition else None
