"""The nodes, and the clusters and groups that they belong to."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from remediator.model.authorities import Authorities
from remediator.model.base import Model
from remediator.model.errors import UserError
from remediator.model.plans import Destination
from remediator.model.secrets import Secret, UserName
from remediator.model.text import nearest
from remediator.model.values import Names

RANGE = re.compile(r"\[\w+(:|-|\.\.)\w+(:\d+)?\]|\{\w+\.\.\w+\}")
NO_RANGES = "a range is not expanded here; list each node, or `import` an Ansible inventory"


def _address(text: str) -> str:
    if text.count(":") == 1 and RANGE.search(text):
        raise ValueError(NO_RANGES)
    if not re.fullmatch(r"[^\s/\\@?#]+", text) or text.count(":") == 1:
        raise ValueError(
            "give a host's name or IP address alone; use `port` and `ssl` for the port and protocol"
        )
    return text


class SecondHop(Model):
    """The credential with which scripts on a node log on to other computers: `$Node.Credential`."""

    username: UserName
    """The account for the second hop, with its domain."""
    password: Secret
    """The password of that account. Remediator sends it to the node as a SecureString."""


class ConnectionSettings(Model):
    """How a node is reached. A group can give these keys to all of its nodes."""

    port: int | None = Field(default=None, ge=1, le=65535)
    """The WinRM port. If the key is left out, the port is 5986, or 5985 with `ssl: false`."""
    ssl: bool = True
    """Whether Remediator connects over HTTPS and verifies the node's certificate. With `false`, it
    connects over HTTP."""
    auth: Literal["negotiate", "ntlm", "kerberos", "credssp", "basic", "certificate"] = "negotiate"
    """[How Remediator logs on](../how-to/connect-a-server.md#choose-how-to-log-on): `negotiate`,
    `ntlm`, `kerberos`, `credssp`, `basic` or `certificate`."""
    username: UserName | None = None
    """The account with which Remediator logs on to the node, with its domain."""
    password: Secret | None = None
    """The account's password. With `auth: certificate`, this is the password of the certificate's
    key, if the key has one."""
    ca: Authorities | None = None
    """A PEM file of the certificate authorities to trust for this node, in place of the public
    ones. With `system`, Remediator trusts those in the controller's own certificate store."""
    certificate: Path | None = None
    """One PEM file that holds the client certificate and its key, for `auth: certificate`."""
    second_hop: SecondHop | None = None
    """The account with which scripts on the node reach other computers, such as Exchange's
    endpoint. A node with `via` does not need this key, because its gateway uses the node's own
    `username` and `password`."""
    receipt_dir: str | None = None
    """The folder on the node that holds a receipt for each change, so that no change is made twice.
    If the key is left out, the folder is under the account's local application data."""
    via: str | None = None
    """For a node that has no PowerShell Remoting, the name of the gateway node through which
    Remediator reaches it."""


class Node(ConnectionSettings):
    only_observed: ClassVar[bool] = False

    name: str  # The key under `nodes`.
    address: Annotated[str, AfterValidator(_address)]
    """The node's host name or IP address. If the key is left out, the node's name is used."""
    groups: Names = []
    """The groups that the node is in. They decide which playbooks watch the node. A group does not
    need an entry in the inventory's top-level `groups`."""
    cluster: str | None = None
    """The name of the node's cluster, which needs an entry under `clusters`. That entry is `{group:
    NAME}` for a group of a failover cluster, or `{kind: dag}` for a database availability group."""
    # A string that contains `${...}` is stored as a `Reference`, without the secret's value.
    vars: dict[str, Any] = {}
    """The node's own [vars](#vars), which override the vars of its groups and of playbooks."""

    @property
    def unit(self) -> str:
        """The name of the node's cluster, or the node's own name if it is in none.

        A unit has only one change at a time, and only one daemon watches it.
        """
        return self.cluster or self.name

    @model_validator(mode="after")
    def _can_log_on(self) -> Self:
        if self.via:
            return self
        if self.auth in ("basic", "certificate") and not self.ssl:
            raise ValueError(f"`auth: {self.auth}` cannot encrypt, so it needs `ssl: true`")
        if self.auth == "certificate" and not self.certificate:
            raise ValueError("`auth: certificate` needs `certificate`, a PEM file with its key")
        if self.auth in ("basic", "credssp") and not (self.username and self.password):
            raise ValueError(f"`auth: {self.auth}` needs `username` and `password`")
        return self

    @property
    def account(self) -> str:
        return str(self.certificate) if self.auth == "certificate" else self.username or ""

    @property
    def port_used(self) -> int:
        return self.port or (5986 if self.ssl else 5985)

    def with_destination(self, then: Destination) -> "Node | None":
        """A copy of this node with the address that an earlier change was sent to.

        Returns None if the node's account has changed since, or if it is reached by a gateway.
        """
        if self.via or self.account.casefold() != then.account.casefold():
            return None
        port = self.port if self.port_used == then.port and self.ssl == then.ssl else then.port
        place = then.model_dump(include={"address", "ssl", "receipt_dir"})
        return self.model_copy(update=place | {"port": port})

    def in_any(self, groups: list[str] | None) -> bool:
        """Whether the node is in any of the groups. Always true if `groups` is None."""
        if groups is None:
            return True
        return not set(map(str.casefold, self.groups)).isdisjoint(map(str.casefold, groups))


class ObservedNode(Node):
    """A node from an import that does not say `act: true`, or one that has such a node as its
    gateway or in its cluster. The policy's `act` does not reach it."""

    only_observed: ClassVar[bool] = True


class Cluster(Model):
    kind: Literal["group", "dag"] = "group"
    group: str | None = None


class Group(Model):
    children: Names = []
    """Groups whose nodes are in this group too. A child's vars and connection settings override
    those of its parent."""
    vars: dict[str, Any] = {}
    """The [vars](#vars) of the group's nodes."""


@dataclass(frozen=True)
class Inventory:
    """The entries of all inventory files.

    The loader gives each node's `via` and `cluster` the same case as the entry that they name.
    """

    nodes: dict[str, Node] = field(default_factory=dict)
    clusters: dict[str, Cluster] = field(default_factory=dict)
    groups: dict[str, Group] = field(default_factory=dict)

    @cached_property
    def _folded(self) -> dict[str, Node]:
        return {name.casefold(): node for name, node in self.nodes.items()}

    @cached_property
    def _of_cluster(self) -> dict[str | None, list[Node]]:
        members: dict[str | None, list[Node]] = {}
        for node in self.nodes.values():
            members.setdefault(node.cluster, []).append(node)
        return members

    @cached_property
    def _of_group(self) -> dict[str, dict[int, Node]]:
        """The nodes of each case-folded group, by their place in the inventory."""
        members: dict[str, dict[int, Node]] = {}
        for at, node in enumerate(self.nodes.values()):
            for group in node.groups:
                members.setdefault(group.casefold(), {})[at] = node
        return members

    @cached_property
    def _vars_of_group(self) -> dict[str, dict[str, Any]]:
        return {name.casefold(): group.vars for name, group in self.groups.items()}

    @cached_property
    def gateways(self) -> set[str]:
        return {node.via for node in self.nodes.values() if node.via}

    @cached_property
    def unit_count(self) -> int:
        """How many clusters there are, and nodes that are in none."""
        return len({node.unit for node in self.nodes.values()})

    def find(self, name: str) -> Node | None:
        return self._folded.get(name.casefold())

    def node(self, name: str) -> Node:
        if node := self.find(name):
            return node
        near = nearest(name, self.nodes)
        hint = f" Did you mean {near}?" if near else ""
        raise UserError(f"The inventory has no node {name}.{hint}")

    def node_or_former(self, name: str) -> Node:
        """A node that has left the inventory is returned as one that is in no group."""
        return self.find(name) or Node(name=name, address="gone")

    def canonical_name(self, name: str | None) -> str | None:
        """The node's name as the inventory spells it.

        An unknown name is returned as it is, because a node that was removed still has a history.
        """
        known = self.find(name or "")
        return known.name if known else name

    def target(self, node: Node, scope: str) -> str:
        """The name of the node or cluster that a playbook's incidents are about.

        A DAG has no single owner, so each of its nodes is a separate target.
        """
        if scope == "cluster" and node.cluster and self.clusters[node.cluster].kind == "group":
            return node.cluster
        return node.name

    def one_for_each_target(self, nodes: Iterable[Node], scope: str) -> list[Node]:
        """One node for each target. A cluster that is a target is represented by its first node."""
        first: dict[str, Node] = {}
        for node in nodes:
            first.setdefault(self.target(node, scope), node)
        return list(first.values())

    def in_any(self, groups: list[str] | None) -> list[Node]:
        """The nodes for which `Node.in_any` is true, found without asking each."""
        if groups is None:
            return list(self.nodes.values())
        found: dict[int, Node] = {}
        for group in groups:
            found |= self._of_group.get(group.casefold(), {})
        return [found[at] for at in sorted(found)]

    def in_group(self, group: str) -> list[Node]:
        if nodes := self.in_any([group]):
            return nodes
        raise UserError(f"No node is in the group {group}.")

    def has(self, target: str) -> bool:
        return target in self.clusters or self.find(target) is not None

    def members(self, target: str) -> list[Node]:
        if target in self.clusters:
            return list(self._of_cluster.get(target, ()))
        return [self.node(target)]

    def destination(self, node: Node) -> Destination:
        host = self.node(node.via) if node.via else node
        account = node.second_hop.username if node.second_hop else node.account
        return Destination(
            address=host.address,
            port=host.port_used,
            ssl=host.ssl,
            account=host.account,
            receipt_dir=host.receipt_dir,
            gateway=node.via,
            behind=f"{node.address} as {account}" if node.via else None,
        )

    def var_layers(self, node: Node) -> list[dict[str, Any]]:
        """The vars of each of the node's groups, and then the node's own. Later layers win."""
        groups = self._vars_of_group
        of_groups = [groups[name] for name in map(str.casefold, node.groups) if name in groups]
        return [*of_groups, node.vars]

    def with_secrets_of(self, node: Node, other: str | None) -> Node:
        """The node, as one that may also be sent the secrets among the other node's vars."""
        if not (other and (lender := self.find(other))):
            return node
        return node.model_copy(update={"vars": node.vars | {f"{other}.": self.all_vars(lender)}})

    def all_vars(self, node: Node) -> dict[str, Any]:
        return {key: value for layer in self.var_layers(node) for key, value in layer.items()}
