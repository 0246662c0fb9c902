"""Whether a site's settings, inventory and playbooks agree with each other."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

from remediator.config.inventory import Node
from remediator.config.inventory_files import InventoryFiles
from remediator.config.playbook import Playbook
from remediator.config.site import Site
from remediator.config.uses import DISCOVERED, RESERVED, Place, vars_of
from remediator.config.var_checks import ANY_NODE, Fault, Trial
from remediator.syntax.document import Document
from remediator.syntax.problems import Problem, hint


@dataclass(frozen=True)
class Reading:
    """As much of a site as could be read, and the files that it came from."""

    site: Site
    problems: list[Problem]
    settings: Document
    inventory: InventoryFiles
    playbooks: dict[str, Document]
    """Also of those that are not in the site, because of their errors."""


def check_settings(reading: Reading, broken_actions: Collection[str]) -> None:
    site, document = reading.site, reading.settings
    nodes = reading.inventory.homes["nodes"]
    for at, override in enumerate(site.settings.policy.overrides):
        place = ("policy", "overrides", at)
        for index, name in enumerate(override.playbooks or []):
            if name not in reading.playbooks:
                cause = f"no playbook is named `{name}`{hint(name, reading.playbooks)}"
                document.report([*place, "playbooks", index], cause)
        for index, name in enumerate(override.nodes or []):
            if name.casefold() not in nodes and reading.inventory.complete:
                cause = f"the inventory has no node `{name}`{hint(name, site.inventory.nodes)}"
                document.report([*place, "nodes", index], cause)
    for name in site.settings.guards.budgets:
        if name not in site.catalogue.actions and name not in broken_actions:
            cause = f"unknown action `{name}`{hint(name, site.catalogue.actions)}"
            document.report(["guards", "budgets", name], cause)


def inventory_vars(reading: Reading) -> Iterator[tuple[Document, Place, str]]:
    """Each var that the inventory sets: its file, its place and its key."""
    inventory = reading.site.inventory
    for name, group in inventory.groups.items():
        document, _ = reading.inventory.homes["groups"][name.casefold()]
        yield from ((document, ("groups", name, "vars", key), key) for key in group.vars)
    for name, node in inventory.nodes.items():
        yield from ((*reading.inventory.origin(name, "vars", key), key) for key in node.vars)


def check_inventory_vars(reading: Reading) -> None:
    known: dict[str, set[str]] = {}
    for document, place, key in inventory_vars(reading):
        prefix, _, name = key.rpartition(".")
        if name in RESERVED:
            document.report(place, f"`{name}` is taken; give the var another name")
        elif prefix and prefix not in reading.playbooks:
            near = hint(prefix, reading.playbooks)
            document.report(place, f"`{key}`: no playbook is named `{prefix}`{near}")
        elif prefix in reading.site.playbooks:
            if prefix not in known:
                ways = reading.site.ways(reading.site.playbooks[prefix])
                known[prefix] = set().union(*(vars_of(way[-1]) for way in ways))
            if name not in known[prefix]:
                cause = f"{prefix} has no var `{name}`{hint(name, known[prefix])}"
                if name in DISCOVERED:
                    cause = f"`{name}` describes the node, so it takes no playbook's prefix"
                document.report(place, cause)


def check_vars(reading: Reading, *, manual: bool) -> None:
    """Without `manual`, a playbook with no trigger may lack a var, as `--var` can give it."""
    site = reading.site
    nodes = {repr((node.groups, node.vars)): node for node in site.inventory.nodes.values()}
    somewhere = {key.rpartition(".")[2] for _, _, key in inventory_vars(reading)}
    rungs = {name for playbook in site.playbooks.values() for name in playbook.ladder}
    trials = {name: Trial(playbook, site.catalogue) for name, playbook in site.playbooks.items()}
    for top in site.playbooks.values():
        # A rung may take a var from its ladder.
        strict = bool(top.trigger) or (manual and top.name not in rungs)
        strict &= reading.inventory.complete
        members = [node for node in nodes.values() if node.in_any(top.groups)]
        for way in site.ways(top):
            for node in [ANY_NODE, *_distinct(members, vars_of(way[-1]))]:
                watched = node is not ANY_NODE and top.trigger
                context = site.context(way, node)
                for fault in trials[way[-1].name].faults(context):
                    if not fault.missing:
                        _blame(reading, way, node, fault)
                    elif strict and fault.missing not in somewhere:
                        reading.playbooks[way[-1].name].report(fault.use.place, fault.cause)
                    elif strict and watched:
                        cause = (
                            f"`{fault.missing}` has no value for {node.name}; "
                            "give it a default under `vars`, or set it in the inventory"
                        )
                        reading.playbooks[way[-1].name].report(fault.use.place, cause)


def _distinct(nodes: Iterable[Node], names: set[str]) -> Iterable[Node]:
    """One node for each way in which those vars can come out."""
    kinds: dict[str, Node] = {}
    for node in nodes:
        own = [item for item in node.vars.items() if item[0].rpartition(".")[2] in names]
        kinds.setdefault(repr((node.groups, own)), node)
    return kinds.values()


def _blame(reading: Reading, way: list[Playbook], node: Node, fault: Fault) -> None:
    """Point at the inventory's line where the bad value came from there."""
    used = reading.playbooks[way[-1].name]
    prefixes = [f"{playbook.name}." for playbook in reversed(way)] + [""]
    keys = [prefix + name for prefix in prefixes for name in sorted(fault.use.names.read)]
    cause = f"{fault.cause} with this value, as used at {used.at(*fault.use.place)}"
    for key in keys:
        if key in node.vars:
            document, place = reading.inventory.origin(node.name, "vars", key)
            return document.report(place, cause)
    for group in reversed(node.groups):
        document, name = reading.inventory.homes["groups"].get(group.casefold(), (used, ""))
        for key in keys:
            if name and document.has("groups", name, "vars", key):
                return document.report(["groups", name, "vars", key], cause)
    return used.report(fault.use.place, fault.cause)
