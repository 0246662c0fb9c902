"""Whether a site's settings, inventory and playbooks agree with each other."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from remediator.config import escalation_checks, oidc_checks
from remediator.config.alert_checks import check_rungs_of_alerts, is_ladders_alert
from remediator.config.document import Document, Place
from remediator.config.inventory import Node
from remediator.config.inventory_files import InventoryFiles
from remediator.config.node_kinds import NodeKinds
from remediator.config.playbook import Playbook
from remediator.config.problems import Problem
from remediator.config.request_checks import check_requests
from remediator.config.site import Site
from remediator.config.template_uses import DISCOVERED, RESERVED, vars_of
from remediator.config.var_checks import ANY_NODE, TemplateChecker, TemplateFault
from remediator.model.templates import is_template
from remediator.model.text import hint


@dataclass(frozen=True)
class SiteAsRead:
    """As much of a site as could be read, and the files that it came from."""

    site: Site
    problems: list[Problem]
    settings: Document
    inventory: InventoryFiles
    playbooks: dict[str, Document]
    """The document of every playbook, including those left out of the site because of errors."""
    as_shipped: frozenset[str]
    """The shipped playbooks that use nothing of the site's. Our tests have checked those, so
    loading checks only the vars that the site gives them."""

    @property
    def has_bad_settings(self) -> bool:
        return any(problem.file == self.settings.path for problem in self.problems)


def check_settings(as_read: SiteAsRead, broken_actions: Collection[str]) -> None:
    site, document = as_read.site, as_read.settings
    nodes = as_read.inventory.definitions["nodes"]
    for at, override in enumerate(site.settings.policy.overrides):
        place = ("policy", "overrides", at)
        for index, name in enumerate(override.playbooks or []):
            if name not in as_read.playbooks:
                cause = f"no playbook is named `{name}`{hint(name, as_read.playbooks)}"
                document.report([*place, "playbooks", index], cause)
        ladders = [site.playbooks[x] for x in override.playbooks or [] if x in site.playbooks]
        rungs = {way[-1].name for each in ladders if override.rungs for way in site.rungs(each)}
        for index, name in enumerate(override.rungs or []):
            if ladders and name not in rungs:
                cause = f"the override's `playbooks` have no rung `{name}`{hint(name, rungs)}"
                document.report([*place, "rungs", index], cause)
        for index, name in enumerate(override.nodes or []):
            if name.casefold() not in nodes and as_read.inventory.complete:
                cause = f"the inventory has no node `{name}`{hint(name, site.inventory.nodes)}"
                document.report([*place, "nodes", index], cause)
    escalation_checks.check_names(site, document)
    oidc_checks.check_people(site.settings, document)
    for name in site.settings.guards.budgets:
        if name not in site.catalogue.actions and name not in broken_actions:
            cause = f"unknown action `{name}`{hint(name, site.catalogue.actions)}"
            document.report(["guards", "budgets", name], cause)


def inventory_vars(as_read: SiteAsRead) -> Iterator[tuple[Document, Place, str]]:
    """Each var that the inventory sets: its file, its place and its key."""
    inventory = as_read.site.inventory
    for name, group in inventory.groups.items():
        document, _ = as_read.inventory.definitions["groups"][name.casefold()]
        yield from ((document, ("groups", name, "vars", key), key) for key in group.vars)
    for name, node in inventory.nodes.items():
        yield from ((*as_read.inventory.origin(name, "vars", key), key) for key in node.vars)


def check_inventory_vars(as_read: SiteAsRead) -> None:
    known: dict[str, set[str]] = {}
    for document, place, key in inventory_vars(as_read):
        prefix, _, name = key.rpartition(".")
        if name in RESERVED:
            document.report(place, f"`{name}` is a reserved name; give the var another name")
        elif prefix and prefix not in as_read.playbooks:
            near = hint(prefix, as_read.playbooks)
            document.report(place, f"`{key}`: no playbook is named `{prefix}`{near}")
        elif prefix in as_read.site.playbooks:
            if prefix not in known:
                ways = as_read.site.playbook_paths(as_read.site.playbooks[prefix])
                known[prefix] = set().union(*(vars_of(way[-1]) for way in ways))
            if name not in known[prefix]:
                cause = f"{prefix} has no var `{name}`{hint(name, known[prefix])}"
                if name in DISCOVERED:
                    cause = f"`{name}` describes the node, so it takes no playbook's prefix"
                document.report(place, cause)


def check_vars(as_read: SiteAsRead, *, manual: bool) -> None:
    """Checks every playbook's templates with the vars of each node that it may run on.

    Unless `manual` is set, a playbook with no trigger may lack a var, since `--var` can give it.
    """
    site = as_read.site
    _check_nodes_of_steps(as_read)
    check_rungs_of_alerts(site, as_read.playbooks)
    _check_inputs_in_requests(as_read)
    kinds = NodeKinds(site.inventory)
    rungs = {name for playbook in site.playbooks.values() for name in playbook.ladder}
    checker_of = cache(lambda name: TemplateChecker(site.playbooks[name], site.catalogue))
    for top in site.playbooks.values():
        # A rung may take a var from its ladder.
        strict = bool(top.trigger) or (manual and top.name not in rungs)
        strict &= as_read.inventory.complete
        if top.name in as_read.as_shipped and not site.inventory.in_any(top.groups):
            continue
        for way in site.playbook_paths(top):
            checker, document = checker_of(way[-1].name), as_read.playbooks[way[-1].name]
            for alike in [[ANY_NODE], *kinds.on(way, checker.names)]:
                node = alike[0]
                for fault in checker.faults(site.context(way, node)):
                    if is_ladders_alert(top, fault):
                        continue
                    if not fault.missing:
                        _report_fault(as_read, way, node, fault)
                    elif fault.missing in top.inputs and not top.trigger:
                        continue  # Whoever starts the run must give it.
                    elif strict and not kinds.is_set_anywhere(fault.missing):
                        document.report(fault.use.place, fault.cause)
                    elif strict and top.trigger and node is not ANY_NODE:
                        for each in _distinct(alike, checker.names):
                            cause = (
                                f"`{fault.missing}` has no value for {each.name}; "
                                "give it a default under `vars`, or set it in the inventory"
                            )
                            document.report(fault.use.place, cause)


def _check_inputs_in_requests(as_read: SiteAsRead) -> None:
    """A ladder's inputs reach its rungs, with or without a playbook's name in front."""
    site = as_read.site
    for top in (playbook for playbook in site.playbooks.values() if playbook.inputs):
        for way in site.playbook_paths(top):
            inputs = frozenset(x.removeprefix(f"{each.name}.") for x in top.inputs for each in way)
            check_requests(as_read.playbooks[way[-1].name], way[-1], site.catalogue, inputs=inputs)


def _check_nodes_of_steps(as_read: SiteAsRead) -> None:
    inventory = as_read.site.inventory
    for name, playbook in as_read.site.playbooks.items() if as_read.inventory.complete else ():
        for step, place, _ in playbook.every_step():
            if step.node and not is_template(step.node) and not inventory.find(step.node):
                cause = f"the inventory has no node `{step.node}`{hint(step.node, inventory.nodes)}"
                as_read.playbooks[name].report([*place, "node"], cause)


def _distinct(nodes: Iterable[Node], names: set[str]) -> Iterable[Node]:
    """Drops each node that has the same groups, and the same values for `names`, as another."""
    kinds: dict[str, Node] = {}
    for node in nodes:
        own = [item for item in node.vars.items() if item[0].rpartition(".")[2] in names]
        kinds.setdefault(repr((node.groups, own)), node)
    return kinds.values()


def _report_fault(
    as_read: SiteAsRead, way: list[Playbook], node: Node, fault: TemplateFault
) -> None:
    """Reports a fault at the inventory line that set the bad value, or else in the playbook."""
    used = as_read.playbooks[way[-1].name]
    prefixes = [f"{playbook.name}." for playbook in reversed(way)] + [""]
    keys = [prefix + name for prefix in prefixes for name in sorted(fault.use.names.read)]
    cause = f"{fault.cause} with this value, as used at {used.at(*fault.use.place)}"
    for key in keys:
        if key in node.vars:
            document, place = as_read.inventory.origin(node.name, "vars", key)
            return document.report(place, cause)
    for group in reversed(node.groups):
        document, name = as_read.inventory.definitions["groups"].get(group.casefold(), (used, ""))
        for key in keys:
            if name and document.has("groups", name, "vars", key):
                return document.report(["groups", name, "vars", key], cause)
    return used.report(fault.use.place, fault.cause)
