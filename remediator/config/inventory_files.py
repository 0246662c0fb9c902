"""Inventory files, joined into one inventory and checked against each other."""

from pathlib import Path
from typing import Any

from remediator.config.document import Document
from remediator.config.inventory import Cluster, Group, Inventory, Node
from remediator.config.problems import Problem
from remediator.model.base import Model
from remediator.model.secrets import REFERENCE
from remediator.model.text import hint


class InventoryFile(Model):
    """The shape of an inventory file. Each node is validated later, with the defaults merged in."""

    defaults: Node | None = None
    nodes: dict[str, Node] = {}
    clusters: dict[str, Cluster] = {}
    groups: dict[str, Group] = {}


class _Sections(Model):
    defaults: dict[str, Any] | None = None
    nodes: dict[str, dict[str, Any]] = {}
    clusters: dict[str, Any] = {}
    groups: dict[str, Any] = {}


class InventoryFiles:
    def __init__(self, paths: list[Path], root: Path, problems: list[Problem]) -> None:
        self.documents = [Document(path, problems, root) for path in paths]
        self.inventory = Inventory()
        self.definitions: dict[str, dict[str, tuple[Document, str]]] = {
            section: {} for section in ("nodes", "clusters", "groups")
        }
        """The file and spelling of each entry, by section and case-folded name. Entries with errors
        are included."""
        self.complete = True
        """False if a file could not be read. A name that seems to be missing may be in that
        file."""
        for document in self.documents:
            self._read(document)
            document.report_ambiguous()
        for name in list(self.inventory.nodes):
            self._resolve_names(name)
        self._check_gateways()
        self._check_clusters()

    def origin(self, node: str, *keys: str) -> tuple[Document, tuple[str, ...]]:
        """Where one of a node's values is written: under the node, or in its file's defaults."""
        document, _ = self.definitions["nodes"][node.casefold()]
        inherited = not document.has("nodes", node, *keys) and document.has("defaults", *keys)
        return document, ("defaults", *keys) if inherited else ("nodes", node, *keys)

    def report(self, node: str, key: str, cause: str) -> None:
        document, place = self.origin(node, key)
        document.report(place, cause)

    def _read(self, document: Document) -> None:
        data = document.data(InventoryFile)
        if not (sections := document.validate(_Sections, data)):
            self.complete = False
            return
        defaults = sections.defaults or {}
        for name, own in sections.nodes.items():
            place = ("nodes", name)
            if "name" in defaults | own:
                document.report(
                    [*place, "name"], "a node's name is its key; did you mean `address`?"
                )
            merged = {"address": name} | defaults | own | {"name": name}
            if all(isinstance(each.get("vars"), dict) for each in (defaults, own)):
                merged["vars"] = defaults["vars"] | own["vars"]
            for account in (merged, merged.get("second_hop")):
                if isinstance(account, dict) and REFERENCE.search(str(account.get("username"))):
                    # The username's secret is not set. Using it as the password too makes a logon
                    # fail with that error before anything is sent.
                    account["password"] = account["username"]
            node = document.validate(Node, merged, place, ["defaults"])
            if self._register(document, *place) and node:
                self.inventory.nodes[name] = node
        for name, own in sections.clusters.items():
            cluster = document.validate(Cluster, own, ["clusters", name])
            if self._register(document, "clusters", name) and cluster:
                self.inventory.clusters[name] = cluster
        for name, own in sections.groups.items():
            group = document.validate(Group, own, ["groups", name])
            if self._register(document, "groups", name) and group:
                self.inventory.groups[name] = group

    def _register(self, document: Document, section: str, name: str) -> bool:
        if not name or name != name.strip() or not name.isprintable() or len(name) > 200:
            cause = "a name needs 1 to 200 printable characters, with no space at either end"
            document.report([section, name], cause)
            return False
        first, spelling = self.definitions[section].setdefault(name.casefold(), (document, name))
        if (first, spelling) == (document, name):
            return True
        case = "" if spelling == name else f" as `{spelling}` (names ignore case)"
        cause = f"`{name}` is already among the {section}{case}, at {first.at(section, spelling)}"
        document.report([section, name], cause)
        return False

    def _resolve_names(self, name: str) -> None:
        """Gives a node's `via` and `cluster` the same case as the entries that they name.

        The node is dropped if either entry does not exist.
        """
        node = self.inventory.nodes[name]
        for key, section in (("via", "nodes"), ("cluster", "clusters")):
            if (wanted := getattr(node, key)) is None:
                continue
            _, spelling = self.definitions[section].get(wanted.casefold(), (None, ""))
            if not spelling and self.complete:
                near = hint(wanted, (known for _, known in self.definitions[section].values()))
                cause = f"`{key}`: {wanted} is not under `{section}`{near}"
                self.report(name, key, cause)
            if not spelling or (key == "cluster" and spelling not in self.inventory.clusters):
                del self.inventory.nodes[name]
                return
            node = node.model_copy(update={key: spelling})
        self.inventory.nodes[name] = node

    def _check_gateways(self) -> None:
        nodes = self.inventory.nodes
        for node in nodes.values():
            if node.via == node.name:
                self.report(node.name, "via", f"{node.name} cannot be its own gateway")
            elif node.via in nodes and nodes[node.via].via:
                cause = f"the gateway {node.via} has a `via` itself; name one that has remoting"
                self.report(node.name, "via", cause)

    def _check_clusters(self) -> None:
        for folded, (document, name) in self.definitions["clusters"].items():
            if folded in self.definitions["nodes"]:
                cause = f"a node is also named {name}; give the cluster a different name"
                document.report(["clusters", name], cause)
