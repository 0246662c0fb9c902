"""Builds the detector's rules: one for each playbook on each node or cluster that it watches."""

from collections.abc import Iterator, Mapping

from remediator.config.inventory import Node
from remediator.config.playbook import Playbook
from remediator.config.site import Site, node_context
from remediator.config.template_uses import uses
from remediator.detect.rule import Rule
from remediator.model.templates import Context, holds


def rules_for(site: Site) -> list[Rule]:
    contexts = {name: node_context(node) for name, node in site.inventory.nodes.items()}
    triggered = (playbook for playbook in site.playbooks.values() if playbook.trigger)
    return [rule for playbook in triggered for rule in _rules_of(site, playbook, contexts)]


def rule_for(site: Site, playbook: Playbook, node: Node, given: Context | None = None) -> Rule:
    """The rule for the node's target, with that node's vars."""
    context = site.context([playbook], node, given)
    return Rule(playbook, *_target(site, playbook, node), context, site.catalogue)


def _rules_of(site: Site, playbook: Playbook, contexts: Mapping[str, Context]) -> Iterator[Rule]:
    """Targets that give the trigger the same values share what is worked out from them."""
    watched = _watched(site, playbook)
    names = _read_by_rule(playbook) if watched else set()
    first: dict[str, Rule] = {}
    for node in watched:
        context = site.vars_on([playbook], node) | {"node": contexts[node.name]}
        values = repr([(name, context[name]) for name in names if name in context])
        target, nodes = _target(site, playbook, node)
        if values in first:
            yield first[values].on(target, nodes, context)
        else:
            first[values] = Rule(playbook, target, nodes, context, site.catalogue)
            yield first[values]


def _read_by_rule(playbook: Playbook) -> set[str]:
    """A `where` is left out, because it is evaluated only for an event or an alert."""
    own = (x for x in uses(playbook) if x.place[0] in ("trigger", "probes", "cooldown"))
    return {name for use in own if use.read is not holds for name in use.names.read}


def _target(site: Site, playbook: Playbook, node: Node) -> tuple[str, tuple[str, ...]]:
    """The node's target, and the nodes whose events count for it."""
    target = site.inventory.target(node, playbook.scope)
    members = [node] if target == node.name else site.inventory.members(target)
    return target, tuple(member.name for member in members)


def _watched(site: Site, playbook: Playbook) -> list[Node]:
    nodes = (x for x in site.inventory.in_any(playbook.groups) if site.mode(playbook, x) != "off")
    return site.inventory.one_for_each_target(nodes, playbook.scope)
