"""Sorts nodes by the vars that a playbook reads, so that it is checked once for each kind."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from remediator.config.inventory import Group, Inventory, Node
from remediator.config.playbook import Playbook


class NodeKinds:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._nodes = {repr((x.groups, x.vars)): x for x in inventory.nodes.values()}.values()
        """One of each set of nodes that have the same groups and vars."""
        self._names = {node.name for node in self._nodes}
        self._keys: dict[str, set[str]] = defaultdict(set)
        """Each var's keys in the inventory, with or without a playbook's name in front."""
        owners: list[Node | Group] = [*self._nodes, *inventory.groups.values()]
        for key in {key for owner in owners for key in owner.vars}:
            self._keys[key.rpartition(".")[2]].add(key)
        self._known: dict[tuple[str, frozenset[str]], list[list[Node]]] = {}

    def is_set_anywhere(self, name: str) -> bool:
        return name in self._keys

    def on(self, way: Sequence[Playbook], names: Iterable[str]) -> list[list[Node]]:
        """The nodes of the path's first playbook. Those in one list give `names` the same values.

        Playbooks that have the same groups, and read the same keys, share the work.
        """
        groups, prefixes = way[0].groups, ["", *(f"{playbook.name}." for playbook in way)]
        keys = frozenset(
            prefix + name
            for name in names
            for prefix in prefixes
            if prefix + name in self._keys.get(name, ())
        )
        if (asked := (repr(groups), keys)) not in self._known:
            self._known[asked] = self._sorted(groups, keys)
        return self._known[asked]

    def _sorted(self, groups: list[str] | None, keys: frozenset[str]) -> list[list[Node]]:
        kinds: dict[str, list[Node]] = defaultdict(list)
        for node in self._inventory.in_any(groups):
            if node.name in self._names:
                layers = self._inventory.var_layers(node)
                given = ([(key, layer[key]) for key in keys if key in layer] for layer in layers)
                kinds[repr([*filter(None, given)])].append(node)
        return list(kinds.values())
