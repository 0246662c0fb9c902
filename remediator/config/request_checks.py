"""Checks an `http.request` as it is written, while it is known where each value comes from."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from jinja2 import TemplateSyntaxError, nodes

from remediator.actions.declaration import Catalogue
from remediator.config.document import Document, Place
from remediator.config.name_checks import tree_of
from remediator.config.playbook import Playbook
from remediator.config.steps import ActionKeys
from remediator.detect.alerts import alert_conditions
from remediator.model.secret_stores import NO_STORES, Stores
from remediator.model.secrets import pattern_for
from remediator.model.templates import is_template

_OF_THE_RUN = frozenset({"incident", "steps"})
_PAST_THE_HOST = re.compile(r"(?:[^/?#]*//)?+[^/?#]*[^/?#:][/?]")


def check_requests(
    document: Document,
    playbook: Playbook,
    catalogue: Catalogue,
    stores: Stores = NO_STORES,
    *,
    inherits_alert: bool = False,
    inputs: frozenset[str] = frozenset(),
) -> None:
    """`inherits_alert` is for a rung of a ladder that takes alerts. A caller may set `inputs`."""
    if inherits_alert or alert_conditions(playbook.trigger):
        outsiders = {"an alert or a step's result": _OF_THE_RUN | {"alert"}}
    else:
        outsiders = {"an event or a step's result": _OF_THE_RUN}
    outsiders["one of the `inputs`"] = inputs
    for step, place, _ in playbook.every_step():
        rollbacks = [((*place, "rollback", at), each) for at, each in enumerate(step.rollback)]
        actions: list[tuple[Place, ActionKeys]] = [(place, step), *rollbacks]
        for here, keys in actions:
            if not catalogue.is_request(keys.action):
                continue
            # A template that cannot be parsed is reported with all the others.
            with suppress(TemplateSyntaxError, RecursionError):
                for key, value in keys.with_.items():
                    cause = _typed_secret(value, playbook, stores)
                    for who, names in outsiders.items():
                        chosen = any(_reads(tree, names) for tree in _trees(step.for_each))
                        foreign = names | {"item"} if chosen else names
                        cause = cause or _chosen_by(who, key, value, foreign)
                    if cause:
                        document.report((*here, "with", key), f"`{key}` {cause}")


def _trees(value: Any) -> Iterator[nodes.Template]:
    if is_template(value):
        yield tree_of(value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _trees(item)


def _typed_secret(value: Any, playbook: Playbook, stores: Stores) -> str | None:
    read = {name.name for tree in _trees(value) for name in tree.find_all(nodes.Name)}
    written = [value, *(playbook.vars.get(name) for name in sorted(read))]
    if not (typed := pattern_for(stores).search(json.dumps(written))):
        return None
    return (
        f"would send the text {typed[0]} itself, because a playbook holds no secrets;"
        f" put `token: {typed[0]}` among the vars of the inventory, and write {{{{ token }}}} here"
    )


def _chosen_by(who: str, key: str, value: Any, foreign: frozenset[str]) -> str | None:
    """Why the `foreign` names could decide where the request and its secrets go."""
    if key == "url" and is_template(value) and not _host_is_fixed(tree_of(value), foreign):
        return (
            f"lets {who} choose the host; write the host and a `/` first,"
            " as in https://lb.example.com/pools/{{ incident.key | urlencode }}"
        )
    if key == "headers" and isinstance(value, dict):
        value = [text for name, text in value.items() if name.lower() == "host"]
    if key in ("headers", "ca") and any(_reads(tree, foreign) for tree in _trees(value)):
        what = "the header Host" if key == "headers" else "whom to trust"
        return f"lets {who} choose {what}; write it out, or use a var"
    return None


def _host_is_fixed(tree: nodes.Template, foreign: frozenset[str]) -> bool:
    before = ""
    for statement in tree.body:
        for part in statement.nodes if isinstance(statement, nodes.Output) else [statement]:
            if _reads(part, foreign):
                return bool(_PAST_THE_HOST.match(before))
            if isinstance(part, nodes.TemplateData):
                before += part.data
            elif isinstance(statement, nodes.Output):
                before += "x"
    return True


def _reads(node: nodes.Node, names: frozenset[str]) -> bool:
    if isinstance(node, nodes.Name):
        return node.name in names
    # `urls[incident.key]` only chooses among the author's own values.
    if isinstance(node, nodes.Getitem) and not isinstance(node.arg, nodes.Slice):
        return _reads(node.node, names)
    return any(_reads(child, names) for child in node.iter_child_nodes())
