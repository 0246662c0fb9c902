"""Builds the detector's rules: one for each playbook on each node or cluster that it watches."""

from remediator.config.inventory import Node
from remediator.config.playbook import Playbook
from remediator.config.site import Site
from remediator.detect.rule import Rule
from remediator.model.templates import Context


def rules_for(site: Site) -> list[Rule]:
    return [
        rule_for(site, playbook, node)
        for playbook in site.playbooks.values()
        if playbook.trigger
        for node in _watched(site, playbook)
    ]


def rule_for(site: Site, playbook: Playbook, node: Node, given: Context | None = None) -> Rule:
    """The rule for the node's target, with that node's vars."""
    target = site.inventory.target(node, playbook.scope)
    members = [node] if target == node.name else site.inventory.members(target)
    nodes = tuple(member.name for member in members)
    return Rule(playbook, target, nodes, site.context([playbook], node, given), site.catalogue)


def _watched(site: Site, playbook: Playbook) -> list[Node]:
    nodes = (node for node in site.inventory.nodes.values() if site.mode(playbook, node) != "off")
    return site.inventory.one_for_each_target(nodes, playbook.scope)
