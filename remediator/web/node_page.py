"""Gathers what the page of a node or a cluster shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from remediator.config.inventory import Node
from remediator.config.policy import Mode
from remediator.config.rules import rule_for
from remediator.config.site import Site
from remediator.detect.rule import Rule
from remediator.model.grant import Grant
from remediator.operator_commands import node_states, pause_views, to_put_back, views
from remediator.operator_commands.node_states import NodeState
from remediator.operator_commands.to_put_back import ToPutBack
from remediator.store import browsing, incidents, node_history, operations, tables
from remediator.store.database import Tx
from remediator.store.runs import Summary
from remediator.store.visibility import Visible
from remediator.web import node_readings
from remediator.web.listing import AT_A_GLANCE

CHANGES_SHOWN = 20


class Watching(NamedTuple):
    rule: Rule
    mode: Mode


@dataclass(frozen=True)
class NodePage:
    name: str
    kind: Literal["node", "cluster", "former"]
    states: list[NodeState]
    """The node itself, or those members of the cluster that the reader may see."""
    members: list[Node]
    """The node itself, or all the members of the cluster."""
    grant: Grant
    pauses: list[pause_views.Shown]
    watching: list[Watching]
    readings: list[node_readings.Reading]
    open: Sequence[incidents.Incident]
    closed: Sequence[incidents.Incident]
    runs: list[Summary]
    unknown: list[operations.Attempt]
    owed: list[Summary]
    left: list[operations.Attempt]
    to_put_back: list[ToPutBack]
    changes: list[node_history.Change]

    def is_within(self, grant: Grant | None) -> bool:
        return bool(grant and self.members and all(grant.has_node(x.name) for x in self.members))

    @property
    def is_cut(self) -> bool:
        return len(self.changes) == CHANGES_SHOWN


def gather(tx: Tx, site: Site, grant: Grant, typed: str) -> NodePage | None:
    """None if the name is unknown, or is another team's."""
    kind: Literal["node", "cluster", "former"]
    inventory = site.inventory
    cluster = next((x for x in inventory.clusters if x.casefold() == typed.casefold()), None)
    if (node := inventory.find(typed)) and typed not in inventory.clusters:
        name, kind, members = node.name, "node", [node]
    elif cluster:
        name, kind, members = cluster, "cluster", inventory.members(cluster)
    elif former := node_history.former_name(tx, grant, typed):
        name, kind, members = former, "former", []
    else:
        return None
    nodes = [node for node in members if grant.has_node(node.name)]
    if not nodes and grant.nodes is not None:
        return None

    hosts = {node.name for node in nodes} or {name}
    # An incident of a cluster is the concern of each member, whichever of them showed it.
    targets = hosts | {name} | {node.cluster for node in nodes if node.cluster}
    c = tables.incidents.c
    here = (c.node.in_(hosts) | c.target.in_(targets), c.closed_at.is_not(None))
    visible = Visible(tx, grant).incidents
    now, watching = views.outstanding(tx, site, grant), list(_watching(site, grant, nodes))
    on_these = Grant(frozenset(node.name for node in nodes), grant.playbooks)
    return NodePage(
        name=name,
        kind=kind,
        states=node_states.of_site(tx, site, on_these),
        members=members,
        grant=grant,
        pauses=[x for x in now.pauses if x.pause.node == name or any(map(x.reaches, hosts))],
        watching=watching,
        readings=node_readings.latest(
            tx, (x.rule for x in watching if kind == "node" or x.rule.target == name)
        ),
        open=[x for x in now.incidents if x.node in hosts or x.target in targets],
        closed=browsing.page(tx, incidents.ROWS, visible, *here, limit=AT_A_GLANCE).rows,
        runs=[x for x in now.other_runs if x.node in hosts or x.target in targets],
        unknown=[x for x in now.unknown if x.host in hosts or x.unit in targets],
        owed=[x for x in now.owed if x.node in hosts or x.unit in targets],
        left=[x for x in now.left if x.host in hosts],
        to_put_back=[
            x
            for x in to_put_back.every(tx, grant)
            if x.row.host in hosts or x.row.target in targets
        ],
        changes=node_history.changes(tx, grant, hosts, CHANGES_SHOWN),
    )


def _watching(site: Site, grant: Grant, nodes: list[Node]) -> Iterator[Watching]:
    """The rule of each playbook for each of the nodes' targets, as the daemon builds it."""
    found = {(x.name, on.name): on for node in nodes for x, on in site.watching(node)}
    for (name, _), node in sorted(found.items()):
        if grant.has_playbook(name):
            playbook = site.playbooks[name]
            yield Watching(rule_for(site, playbook, node), site.mode_in_force(playbook, node))
