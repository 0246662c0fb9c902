"""A loaded site, and the vars that a playbook gets on a node from the files and from `--var`."""

import json
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from remediator.actions.declaration import Catalogue
from remediator.config.document import BOOLEANS
from remediator.config.imports.lists import Imported
from remediator.config.inventory import Group, Inventory, Node
from remediator.config.playbook import Playbook
from remediator.config.policy import Mode, Policy
from remediator.config.settings import Settings
from remediator.config.template_uses import DISCOVERED, vars_of
from remediator.config.var_checks import ANY_NODE, TemplateChecker
from remediator.detect.alerts import takes_only_alerts
from remediator.model.errors import UserError
from remediator.model.plans import Binding, Plan
from remediator.model.secret_stores import NO_STORES, Stores
from remediator.model.text import hint, nearest

Unwatched = Literal["alerts only", "no playbook"]


@dataclass(frozen=True)
class Site:
    settings: Settings
    inventory: Inventory
    playbooks: dict[str, Playbook]
    catalogue: Catalogue
    root: Path
    """The folder of the settings file."""
    script_paths: frozenset[Path] = frozenset()
    """The files and folders that the playbooks name with `file` and `include`."""
    stores: Stores = NO_STORES
    imports: tuple[Imported, ...] = ()
    sources: Mapping[str, list[str]] = field(default_factory=dict)
    """For each node, the names of the imports and the inventory file that it comes from."""
    shipped: frozenset[str] = frozenset()
    """The names of the shipped playbooks, even of those that the site replaces."""
    own: frozenset[str] = frozenset()
    """The names of the site's own playbooks."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Why a shipped playbook is not among `playbooks`."""
    looked_up: frozenset[str] = frozenset()
    """The name in each `${...}` whose value was read when the site was loaded."""

    @property
    def other_files(self) -> frozenset[Path]:
        """What the site is loaded from, besides its settings and its three folders."""
        sources = [each.source for each in self.imports]
        return self.script_paths.union(*([*each.files, each.saved_at] for each in sources))

    def playbook(self, name: str) -> Playbook:
        if name in self.playbooks:
            return self.playbooks[name]
        if name in self.left_out:
            raise UserError(
                f"The shipped playbook {name} is left out, because {self.left_out[name]}."
                " To use it, give yours another name."
            )
        near = nearest(name, self.playbooks)
        remedy = f"Did you mean {near}?" if near else "`remediate playbooks` lists them."
        raise UserError(f"No playbook is named {name}. {remedy}")

    @cached_property
    def _policy_for(self) -> Callable[[str], Policy]:
        """A site may have an override for each playbook, which no node should be tried against."""
        return cache(self.settings.policy.for_playbook)

    def mode(self, playbook: Playbook, node: Node) -> Mode:
        """The mode of a playbook on a node. It is `off` for a node outside the playbook's
        groups."""
        if not node.in_any(playbook.groups):
            return "off"
        return self._policy_for(playbook.name).mode_on(playbook.name, node)

    def acts(self, playbook: Playbook, node: Node) -> bool:
        """Whether the policy lets an incident on the node make changes."""
        members = self.inventory.members(self.inventory.target(node, playbook.scope))
        return self._policy_for(playbook.name).acts(playbook.name, members)

    def mode_in_force(self, playbook: Playbook, node: Node) -> Mode:
        """Like `mode`, but a cluster is only observed unless every member may act."""
        mode = self.mode(playbook, node)
        return "observe" if mode == "act" and not self.acts(playbook, node) else mode

    def nodes_by_mode(self, playbook: Playbook, nodes: Iterable[Node]) -> dict[Mode, list[str]]:
        """The names of those of the nodes that the daemon watches with the playbook."""
        modes: dict[Mode, list[str]] = {}
        known: dict[str, Mode] = {}
        for node in nodes if playbook.trigger else ():
            if (like := self.treated_like[node.name]) not in known:
                known[like] = self.mode_in_force(playbook, node)
            if known[like] != "off":
                modes.setdefault(known[like], []).append(node.name)
        return modes

    def count_watched(self, playbook: Playbook) -> int:
        """On how many nodes or clusters one of the site's playbooks is not `off`."""
        if playbook.name not in self._watched:
            nodes = (x for x in self.inventory.nodes.values() if self.mode(playbook, x) != "off")
            targets = {self.inventory.target(node, playbook.scope) for node in nodes}
            self._watched[playbook.name] = len(targets)
        return self._watched[playbook.name]

    @cached_property
    def _watched(self) -> dict[str, int]:
        return {}

    def modes_by_playbook(self) -> dict[str, dict[Mode, list[str]]]:
        """`nodes_by_mode` of all nodes, for each playbook with a trigger.

        Playbooks with the same groups, scope and overrides share one answer.
        """
        known: dict[Hashable, dict[Mode, list[str]]] = {}
        found = {}
        for name, playbook in self.playbooks.items():
            if playbook.trigger:
                overrides = map(id, self._policy_for(name).overrides)
                if (like := (repr(playbook.groups), playbook.scope, *overrides)) not in known:
                    nodes = self.inventory.in_any(playbook.groups)
                    known[like] = self.nodes_by_mode(playbook, nodes)
                found[name] = known[like]
        return found

    @cached_property
    def treated_like(self) -> dict[str, str]:
        """For each node, the first one that no playbook, override or approver tells apart from it.

        A large site has few kinds of node, so a page asks the policy once for each kind.
        """
        overrides, inventory = self.settings.policy.overrides, self.inventory
        people, oidc = self.settings.approvers.values(), self.settings.oidc
        roles = oidc.roles.values() if oidc else ()
        choosers: list[Any] = [*self.playbooks.values(), *overrides, *people, *roles]
        groups = {group.casefold() for each in choosers for group in each.groups or ()}
        lists = [set(map(str.casefold, each.nodes)) for each in overrides if each.nodes]
        own = {
            name: (
                node.only_observed,
                frozenset(groups.intersection(map(str.casefold, node.groups))),
                tuple(name.casefold() in each for each in lists),
            )
            for name, node in inventory.nodes.items()
        }
        clusters = {
            name: (cluster.kind, frozenset(own[x.name] for x in inventory.members(name)))
            for name, cluster in inventory.clusters.items()
        }
        first: dict[Hashable, str] = {}
        return {
            name: first.setdefault((own[name], clusters.get(node.cluster or "")), name)
            for name, node in inventory.nodes.items()
        }

    @cached_property
    def _triggered(self) -> dict[str | None, dict[int, Playbook]]:
        """The playbooks with a trigger, by case-folded group and then by their place in the site.
        Those for all nodes are under None."""
        found: dict[str | None, dict[int, Playbook]] = {}
        for at, playbook in enumerate(self.playbooks.values()):
            groups = [None] if playbook.groups is None else map(str.casefold, playbook.groups)
            for group in groups if playbook.trigger else ():
                found.setdefault(group, {})[at] = playbook
        return found

    def watching(self, node: Node) -> Iterator[tuple[Playbook, Node]]:
        """Each playbook that watches the node, and the node that its rule is built for.

        If a cluster is the target, one member for which the playbook is on has them all watched.
        """
        unit = self.inventory.members(node.cluster) if node.cluster else [node]
        found = dict(self._triggered.get(None, {}))
        for group in {group.casefold() for member in unit for group in member.groups}:
            found |= self._triggered.get(group, {})
        for playbook in (found[at] for at in sorted(found)):
            members = [node] if self.inventory.target(node, playbook.scope) == node.name else unit
            if first := next((x for x in members if self.mode(playbook, x) != "off"), None):
                yield playbook, first

    @cached_property
    def unwatched(self) -> dict[str, Unwatched]:
        """The nodes that need no watcher, and why not."""
        reads_node = cache(lambda name: not takes_only_alerts(self.playbooks[name].trigger))
        kinds: dict[str, Unwatched] = {}
        for name in set(self.treated_like.values()):
            kinds[name] = "no playbook"
            for playbook, _ in self.watching(self.inventory.nodes[name]):
                if reads_node(playbook.name):
                    del kinds[name]
                    break
                kinds[name] = "alerts only"
        return {name: kinds[like] for name, like in self.treated_like.items() if like in kinds}

    def origin(self, name: str) -> Literal["shipped", "site", "replacement"]:
        if name not in self.own:
            return "shipped"
        return "replacement" if name in self.shipped else "site"

    def rungs(self, playbook: Playbook) -> list[list[Playbook]]:
        """The path to each rung that has steps, in the order in which the rungs are tried.

        A path starts with `playbook`, goes through any nested ladders, and ends with the rung.
        """
        if not playbook.ladder:
            return [[playbook]]
        below = (way for name in playbook.ladder for way in self.rungs(self.playbook(name)))
        return [[playbook, *way] for way in below]

    def playbook_paths(self, playbook: Playbook) -> list[list[Playbook]]:
        """Like `rungs`, but also with the path to each ladder. The first path is `[playbook]`."""
        below = (
            way for name in playbook.ladder for way in self.playbook_paths(self.playbook(name))
        )
        return [[playbook], *([playbook, *way] for way in below)]

    def ladders_with(self, playbook: Playbook) -> list[Playbook]:
        """The ladders that have the playbook as a rung, even through another ladder."""
        return [
            ladder
            for _, ladder in sorted(self.playbooks.items())
            if any(way[-1].name == playbook.name for way in self.playbook_paths(ladder)[1:])
        ]

    def binding(self, plan: Plan) -> Binding:
        """The current destinations and action digests for the names in a plan.

        Nodes and actions that the site no longer has are left out.
        """
        inventory, actions = self.inventory, self.catalogue.actions
        nodes = [host] if (host := inventory.find(plan.host)) else []
        if host and host.cluster and plan.undo:
            nodes = inventory.members(host.cluster)
        nodes += filter(None, (inventory.find(name) for name, _ in plan.risks))
        names = [x.action for x in (plan.call, *plan.undo, *(each.call for each in plan.cleanup))]
        return Binding(
            destinations={node.name: inventory.destination(node) for node in nodes},
            actions={name: actions[name].digest for name in names if name in actions},
        )

    def bound(self, plan: Plan) -> Plan:
        return plan.model_copy(update={"binding": self.binding(plan)})

    def context(
        self, way: Sequence[Playbook], node: Node, given: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """The template context: `node`, and the vars of the last playbook on a path from
        `rungs`."""
        return self.vars_on(way, node, given) | {"node": node_context(node)}

    def vars_on(
        self, way: Sequence[Playbook], node: Node, given: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        for playbook in reversed(way):
            merged |= playbook.vars
        for layer in [*self.inventory.var_layers(node), given or {}]:
            plain = {key: value for key, value in layer.items() if "." not in key}
            merged |= plain
            if len(plain) == len(layer):
                continue
            for prefix in (f"{playbook.name}." for playbook in way):
                merged |= {
                    k.removeprefix(prefix): v for k, v in layer.items() if k.startswith(prefix)
                }
        return merged


def node_context(node: Node) -> dict[str, Any]:
    return {
        "name": node.name,
        "address": node.address,
        "groups": list(node.groups),
        "cluster": node.cluster,
        "via": node.via,
    }


def parse_vars(pairs: Sequence[str], playbook: Playbook, site: Site) -> dict[str, Any]:
    """Parses each `--var NAME=VALUE`, and converts the value to the type of the var's default.

    Raises UserError if the run would lack a var or could not use a value, so call it even when
    there are no pairs.
    """
    ways = site.playbook_paths(playbook)
    defaults: dict[str, Any] = dict.fromkeys(sorted(DISCOVERED), "")
    for way in ways:
        values = site.context(way, ANY_NODE)
        for name in vars_of(way[-1]):
            for key in [name, *(f"{each.name}.{name}" for each in way)]:
                if defaults.get(key) is None:
                    defaults[key] = values.get(name)
    given = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals:
            raise UserError(f"--var {key}: write it as NAME=VALUE.")
        if key not in defaults:
            near = hint(key, (name for name in defaults if ("." in name) == ("." in key)))
            raise UserError(f"--var {key}: {playbook.name} has no such var{near}")
        try:
            given[key] = _convert_like(defaults[key], text)
        except ValueError as error:
            raise UserError(f"--var {key}: {error}, like its default.") from None
    _check_templates(ways, given, site)
    return given


def _convert_like(default: Any, text: str) -> Any:
    if isinstance(default, bool):
        if text.lower() not in BOOLEANS:
            raise ValueError("it must be true or false")
        return BOOLEANS[text.lower()]
    if isinstance(default, int | float):
        if not re.fullmatch(r"[-+]?[0-9]{1,18}(\.[0-9]+)?", text):
            raise ValueError("it must be a number")
        return float(text) if "." in text else int(text)
    if isinstance(default, list) and not text.startswith("["):
        parts = [part.strip() for part in text.split(",") if part.strip()]
        return [_convert_like(default[0] if default else "", part) for part in parts]
    if isinstance(default, list | dict):
        with suppress(ValueError, RecursionError):
            if type(value := json.loads(text)) is type(default):
                return value
        shape = 'a list, as one,two or ["one", "two"]' if isinstance(default, list) else "JSON"
        raise ValueError(f"it must be {shape}")
    return text


def _check_templates(ways: list[list[Playbook]], given: dict[str, Any], site: Site) -> None:
    inventory = site.inventory
    owners: list[Node | Group] = [*inventory.nodes.values(), *inventory.groups.values()]
    somewhere = {key.rpartition(".")[2] for owner in owners for key in owner.vars}
    for way in ways:
        for fault in TemplateChecker(way[-1], site.catalogue).faults(
            site.context(way, ANY_NODE, given)
        ):
            if not fault.missing:
                raise UserError(f"{way[-1].name}: {fault.cause}")
            if fault.missing not in somewhere:
                raise UserError(
                    f"{way[-1].name} needs a value for `{fault.missing}`: "
                    f"give --var {fault.missing}=VALUE, or a default under `vars`."
                )
