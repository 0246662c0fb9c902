"""The entries under `groups`: which groups hold which, and the settings that they give nodes."""

from collections import defaultdict
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from remediator.config.inventory import ConnectionSettings, Group


class GroupEntry(Group, ConnectionSettings):
    """A group as it is written. Once loaded, its connection settings are in its nodes."""


class GroupTree:
    def __init__(self, groups: dict[str, Group]) -> None:
        self._spelling = {name.casefold(): name for name in groups}
        parents: dict[str, list[str]] = defaultdict(list)
        for name, group in groups.items():
            for child in group.children:
                parents[child.casefold()].append(name.casefold())
        self._ancestors: dict[str, list[str]] = {}
        self.circle: list[str] = []
        """Groups of which each has the next as a child, ending with the first again."""
        try:
            for name in TopologicalSorter(parents).static_order():
                above = (x for each in parents[name] for x in (*self._ancestors[each], each))
                self._ancestors[name] = list(dict.fromkeys(above))
        except CycleError as error:
            self.circle = [self._spelling[name] for name in error.args[1]]

    def with_parents(self, groups: Iterable[str]) -> list[str]:
        """Each group comes after its parents, so that its own vars and settings win."""
        found: dict[str, str] = {}
        for group in groups:
            for parent in self._ancestors.get(group.casefold(), ()):
                found.setdefault(parent, self._spelling[parent])
            found.setdefault(group.casefold(), group)
        return list(found.values())
