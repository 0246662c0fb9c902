"""Which playbook watches which target, and what it needs to see there."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from remediator.actions.declaration import Catalogue
from remediator.conditions.events import LATE
from remediator.config.inventory import Node
from remediator.config.playbook import Playbook
from remediator.config.site import Site
from remediator.detect.conditions import Conditions
from remediator.model.errors import UserError
from remediator.model.facts import EventFilter, Probe
from remediator.syntax.templates import Context, duration


@dataclass
class Rule:
    playbook: Playbook
    target: str
    nodes: Sequence[str]
    """Those whose events count: the target itself, or every member of the cluster."""
    context: Context = field(repr=False)
    catalogue: Catalogue = field(repr=False)
    filters: tuple[EventFilter, ...] = field(init=False)
    probes: tuple[Probe, ...] = field(init=False)
    needs_silence: bool = field(init=False)
    """Whether it can match because an event did not come."""
    horizon: float = field(init=False)
    """The seconds of history that rebuild its state."""
    cooldown: float = field(init=False)

    def __post_init__(self) -> None:
        try:
            trigger = self.trigger()
            self.cooldown = duration(self.playbook.cooldown, self.context)
        except UserError as error:
            raise UserError(f"{self.playbook.name} on {self.target}: {error}") from None
        self.filters, self.probes = trigger.filters, trigger.probes
        self.needs_silence = trigger.needs_silence
        self.horizon = trigger.root.span + LATE

    def trigger(self) -> Conditions:
        """A new one, which has seen no facts."""
        playbook = self.playbook
        if playbook.trigger is None:
            raise UserError("the playbook has no `trigger`")
        return Conditions(
            playbook.trigger, playbook, self.context, self.catalogue, nodes=self.nodes
        )


def rules_for(site: Site) -> list[Rule]:
    return [
        rule_for(site, playbook, node)
        for playbook in site.playbooks.values()
        if playbook.trigger
        for node in _one_node_a_target(site, playbook)
    ]


def rule_for(site: Site, playbook: Playbook, node: Node, given: Context | None = None) -> Rule:
    """The rule for the node's target, with that node's vars."""
    target = site.inventory.target(node, playbook.scope)
    members = [node] if target == node.name else site.inventory.members(target)
    nodes = tuple(member.name for member in members)
    return Rule(playbook, target, nodes, site.context([playbook], node, given), site.catalogue)


def _one_node_a_target(site: Site, playbook: Playbook) -> list[Node]:
    first: dict[str, Node] = {}
    for node in site.inventory.nodes.values():
        if site.mode(playbook, node) != "off":
            first.setdefault(site.inventory.target(node, playbook.scope), node)
    return list(first.values())
