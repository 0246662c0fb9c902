"""The condition of each node, for `status`, the API and the console alike.

A node's stored health is only what a watcher last wrote, and stays when the watcher has gone.
"""

from collections import Counter, defaultdict
from typing import Literal, NamedTuple, get_args

from remediator.config.inventory import Node
from remediator.config.site import Site
from remediator.model.grant import Grant
from remediator.model.reboots import REBOOTING
from remediator.store import controllers, facts, unreadable_probes
from remediator.store.database import Tx, time_of
from remediator.store.facts import NodeHealth
from remediator.store.unreadable_probes import UnreadableProbe

Condition = Literal[
    "down",
    "not tried",
    "partly read",
    "not watched",
    "rebooting",
    "up",
    "alerts only",
    "no playbook",
]
CONDITIONS: tuple[Condition, ...] = get_args(Condition)
"""The worst comes first."""
UNWATCHED_BY_DESIGN: tuple[Condition, ...] = ("alerts only", "no playbook")

SILENT_AFTER = 600.0
"""A watcher writes about once a minute, so after this many seconds there is none."""


class NodeState(NamedTuple):
    node: Node
    condition: Condition
    health: NodeHealth | None
    unreadable_probes: list[UnreadableProbe]

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def last_heard(self) -> float | None:
        return self.health.last_heard if self.health else None

    @property
    def is_meant_to_be_watched(self) -> bool:
        return self.condition not in UNWATCHED_BY_DESIGN


def of_site(tx: Tx, site: Site, grant: Grant) -> list[NodeState]:
    """The grant's nodes, in the order of the inventory."""
    health, probes = facts.node_health(tx, grant.nodes), defaultdict(list)
    for row in unreadable_probes.every(tx):
        probes[row.node].append(row)
    own = [node for node in site.inventory.nodes.values() if grant.has_node(node.name)]
    unwatched = site.unwatched
    heard_since = time_of(tx) - SILENT_AFTER if controllers.daemons(tx) else None

    def condition(name: str) -> Condition:
        by_design = unwatched.get(name)
        return by_design or _of_watched(health.get(name), name in probes, heard_since)

    return [
        NodeState(x, condition(x.name), health.get(x.name), probes.get(x.name, [])) for x in own
    ]


class Tally(NamedTuple):
    all: int
    watched: int
    """Those that are meant to be watched."""
    up: int
    down: int
    in_trouble: int


def tally(states: list[NodeState]) -> Tally:
    n = Counter(state.condition for state in states)
    watched = len(states) - sum(n[condition] for condition in UNWATCHED_BY_DESIGN)
    in_trouble = watched - n["up"] - n["rebooting"]
    return Tally(len(states), watched, n["up"] + n["partly read"], n["down"], in_trouble)


def worst_first(states: list[NodeState]) -> list[NodeState]:
    return sorted(states, key=lambda state: CONDITIONS.index(state.condition))


def _of_watched(health: NodeHealth | None, is_blind: bool, heard_since: float | None) -> Condition:
    """`heard_since` is None if no daemon works. A fault stays until a watcher has seen it end."""
    if health and not (health.up or health.trouble.startswith(REBOOTING)):
        return "down" if health.tried else "not tried"
    if health is None or heard_since is None:
        return "not watched"
    if not health.up:
        return "rebooting"
    if (health.last_heard or 0) < heard_since:
        return "not watched"
    return "partly read" if health.unreadable or is_blind else "up"
