"""Decides which playbooks take an alert, and on which node. It reads no clock and no database."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from ipaddress import ip_address
from typing import Any, Literal, NamedTuple

from remediator.config.inventory import Node
from remediator.config.playbook import Playbook
from remediator.config.site import Site
from remediator.config.var_checks import ANY_NODE
from remediator.detect.alerts import alert_conditions
from remediator.detect.conditions.events import LONGEST_KEY
from remediator.detect.conditions.kinds.alert import Condition
from remediator.model.alerts import Alert
from remediator.model.errors import UserError
from remediator.model.secrets import conceal
from remediator.model.templates import render
from remediator.model.text import one_line, printable

NODE_LABELS = ("instance", "host")
_WITH_PORT = re.compile(r"\[([^\]]*)\](?::\d+)?|([^:]*):\d+")


class Taken(NamedTuple):
    playbook: str
    target: str
    key: str
    node: str
    fresh_for: float


class Miss(NamedTuple):
    """Why a playbook does not take an alert."""

    kind: Literal["no_node", "no_playbook"]
    why: str


@dataclass(frozen=True)
class Matched:
    taken: list[Taken]
    node: str | None
    """The node that the alert is about, if that is known."""
    miss: Miss | None
    """None if some playbook takes the alert."""


@lru_cache(maxsize=65536)
def host_of(text: str) -> str:
    """A name or an address without its port, spelt so that equal hosts compare equal."""
    host = text.strip()
    if parts := _WITH_PORT.fullmatch(host):
        host = parts[1] or parts[2] or ""
    try:
        return str(ip_address(host))
    except ValueError:
        return host.removesuffix(".").casefold()


class AlertMatcher:
    def __init__(
        self,
        site: Site,
        playbooks: Iterable[Playbook] | None = None,
        given: Mapping[str, Any] | None = None,
        *,
        everywhere: bool = False,
    ) -> None:
        """With `everywhere`, a playbook's groups and mode are ignored, as `replay` may ask."""
        self._site, self._given, self._everywhere = site, given, everywhere
        books = site.playbooks.values() if playbooks is None else playbooks
        self._books = [(x, found) for x in books if (found := alert_conditions(x.trigger))]
        self._by_host: dict[str, list[Node]] = defaultdict(list)
        for node in site.inventory.nodes.values():
            for host in {host_of(node.name), host_of(node.address)}:
                self._by_host[host].append(node)

    def match(self, alert: Alert, groups: list[str] | None) -> Matched:
        """`groups` are the token's. No reason names a node that is outside them."""
        taken: list[Taken] = []
        misses: list[Miss] = []
        for playbook, conditions in self._books:
            tries = [self._try(playbook, each, alert, groups) for each in conditions]
            own = [x for x in tries if isinstance(x, Taken)]
            if len({x.target for x in own}) > 1:
                misses.append(_several(f"The conditions of {playbook.name} name", own))
            elif own:
                taken.append(max(own, key=lambda x: x.fresh_for))
            misses += [x for x in tries if isinstance(x, Miss)]
        if taken:
            return Matched(taken, taken[0].node, None)
        named = self._nodes_at(_labelled(alert), groups)
        unnamed = Miss("no_playbook", f"No playbook's trigger takes an alert named {alert.name}.")
        kind, why = min(misses, key=lambda miss: miss.kind != "no_node", default=unnamed)
        return Matched(
            [], named[0].name if len(named) == 1 else None, Miss(kind, one_line(why, 600))
        )

    def _nodes_at(self, hosts: list[str], groups: list[str] | None) -> list[Node]:
        found = {x.name: x for host in hosts for x in self._by_host.get(host_of(host), ())}
        return [node for node in found.values() if node.in_any(groups)]

    def _try(
        self, playbook: Playbook, condition: Condition, alert: Alert, groups: list[str] | None
    ) -> Taken | Miss | None:
        """None if the condition is for alerts of another name."""
        defaults = self._site.context([playbook], ANY_NODE, self._given)
        found = self._find_node(playbook, condition, alert, groups, defaults)
        context = (
            self._site.context([playbook], found, self._given)
            if isinstance(found, Node)
            else defaults
        )
        try:
            if not condition.alert.names(alert, context):
                return None
            if wanted := condition.alert.differs(alert, context):
                return Miss("no_playbook", f"{playbook.name} wants {wanted}.")
            if isinstance(found, Miss):
                return found
            key = _key(playbook, {**context, "alert": alert.for_templates()})
            target = self._site.inventory.target(found, playbook.scope)
            return Taken(playbook.name, target, key, found.name, condition.fresh_for(context))
        except UserError as error:
            if isinstance(found, Miss):
                return found
            return Miss("no_playbook", f"{playbook.name} cannot use this alert: {error}")

    def _find_node(
        self,
        playbook: Playbook,
        condition: Condition,
        alert: Alert,
        groups: list[str] | None,
        defaults: Mapping[str, Any],
    ) -> Node | Miss:
        hosts = _labelled(alert)
        if template := condition.node_template:
            try:
                seen = {**defaults, "alert": alert.for_templates()}
                hosts = [str(conceal(render(template, seen)))]
            except UserError as error:
                return Miss("no_node", f"The `node` of {playbook.name} fails: {error}")
        if not hosts:
            remedy = f"Add one, or give the condition of {playbook.name} a `node`."
            return Miss("no_node", f"The alert has no `instance` or `host` label. {remedy}")
        said = " or ".join(hosts)
        if not (named := self._nodes_at(hosts, groups)):
            among = "" if groups is None else " in the token's groups"
            return Miss("no_node", f"No node{among} has the name or address {said}.")
        nodes = [x for x in named if self._everywhere or x.in_any(playbook.groups)]
        if not nodes:
            return Miss("no_playbook", f"{named[0].name} is not in the groups of {playbook.name}.")
        if len(nodes) > 1:
            names = ", ".join(sorted(node.name for node in nodes))
            return Miss("no_node", f"More than one node has the name or address {said}: {names}.")
        if not self._everywhere and self._site.mode(playbook, nodes[0]) == "off":
            return Miss("no_playbook", f"The mode of {playbook.name} on {nodes[0].name} is `off`.")
        return nodes[0]


def _labelled(alert: Alert) -> list[str]:
    return list(dict.fromkeys(filter(None, map(alert.labels.get, NODE_LABELS))))


def _several(subject: str, taken: list[Taken]) -> Miss:
    names = ", ".join(sorted({each.node for each in taken}))
    return Miss("no_node", f"{subject} more than one node: {names}.")


def _key(playbook: Playbook, context: Mapping[str, Any]) -> str:
    key = "" if playbook.per is None else printable(str(conceal(render(playbook.per, context))))
    if len(key) > LONGEST_KEY:
        raise UserError(f"its `per` key has more than {LONGEST_KEY} characters")
    return key
