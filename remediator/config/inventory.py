"""The nodes, and the clusters and groups that they belong to."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from remediator.model.base import Model
from remediator.model.errors import UserError
from remediator.model.plans import Destination
from remediator.model.secrets import Secret
from remediator.model.text import nearest
from remediator.model.values import Names


def _address(text: str) -> str:
    if not re.fullmatch(r"[^\s/\\@?#]+", text) or text.count(":") == 1:
        raise ValueError("give a host's name or IP address alone; `port` and `ssl` say the rest")
    return text


class SecondHop(Model):
    """What scripts on a node log on with to other computers, as `$Node.Credential`."""

    username: str
    """The account, with its domain."""
    password: Secret
    """It is sent as a SecureString."""


class Node(Model):
    name: str  # The key under `nodes`.
    address: Annotated[str, AfterValidator(_address)]
    """A host name or IP address. The node's name will do."""
    port: int | None = Field(default=None, ge=1, le=65535)
    """Absent: 5986, or 5985 without `ssl`."""
    ssl: bool = True
    """HTTPS, with the certificate verified."""
    auth: Literal["negotiate", "ntlm", "kerberos", "credssp", "basic", "certificate"] = "negotiate"
    """Or `ntlm`, `kerberos`, `credssp`, `basic` or `certificate`: see
    [Connections](connections.md#logging-on)."""
    username: str | None = None
    """The account, with its domain."""
    password: Secret | None = None
    """With `auth: certificate`, that of the key, if it has one."""
    ca: Path | None = None
    """The PEM file of the authorities to trust, in place of the public ones."""
    certificate: Path | None = None
    """For `auth: certificate`: one PEM file with the certificate and its key."""
    second_hop: SecondHop | None = None
    """The account with which scripts on the node reach other computers, such as Exchange's
    endpoint. A `via` node needs none: it is reached with its own."""
    receipt_dir: str | None = None
    """Where the node records each change, so that none is made twice. Absent: under the account's
    local application data."""
    via: str | None = None
    """The node that reaches this one, which has no remoting."""
    groups: Names = []
    """They choose the playbooks that watch it. A group needs no entry under `groups`."""
    cluster: str | None = None
    """An entry under `clusters`: `{group: NAME}` for a failover cluster's group, or `{kind:
    dag}`."""
    # A text that holds `${...}` is kept as a `secrets.reference`.
    vars: dict[str, Any] = {}
    """See [Vars](#vars)."""

    @property
    def unit(self) -> str:
        """Its cluster, or else itself. A unit has one change at a time, and one daemon."""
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

    def as_at(self, then: Destination) -> "Node | None":
        """This entry, pointed where a change was sent. None if it has another account by now."""
        if self.via or self.account.casefold() != then.account.casefold():
            return None
        port = self.port if self.port_used == then.port and self.ssl == then.ssl else then.port
        place = then.model_dump(include={"address", "ssl", "receipt_dir"})
        return self.model_copy(update=place | {"port": port})

    def in_any(self, groups: list[str] | None) -> bool:
        """None stands for all nodes."""
        return groups is None or any(
            mine.casefold() == group.casefold() for mine in self.groups for group in groups
        )


class Cluster(Model):
    kind: Literal["group", "dag"] = "group"
    group: str | None = None


class Group(Model):
    vars: dict[str, Any] = {}


@dataclass(frozen=True)
class Inventory:
    """Every file's entries together. The loader spells each `via` and `cluster` as its key."""

    nodes: dict[str, Node] = field(default_factory=dict)
    clusters: dict[str, Cluster] = field(default_factory=dict)
    groups: dict[str, Group] = field(default_factory=dict)

    @cached_property
    def _folded(self) -> dict[str, Node]:
        return {name.casefold(): node for name, node in self.nodes.items()}

    def find(self, name: str) -> Node | None:
        return self._folded.get(name.casefold())

    def node(self, name: str) -> Node:
        if node := self.find(name):
            return node
        near = nearest(name, self.nodes)
        hint = f" Did you mean {near}?" if near else ""
        raise UserError(f"The inventory has no node {name}.{hint}")

    def spelt(self, name: str | None) -> str | None:
        """As it is spelt here. A node that has left the inventory still has a history."""
        known = self.find(name or "")
        return known.name if known else name

    def target(self, node: Node, scope: str) -> str:
        """What a playbook's incidents are about. A DAG has no one owner: its nodes stand alone."""
        if scope == "cluster" and node.cluster and self.clusters[node.cluster].kind == "group":
            return node.cluster
        return node.name

    def one_for_each_target(self, nodes: Iterable[Node], scope: str) -> list[Node]:
        """The nodes, with a cluster's first member standing for it where it is the target."""
        first: dict[str, Node] = {}
        for node in nodes:
            first.setdefault(self.target(node, scope), node)
        return list(first.values())

    def in_group(self, group: str) -> list[Node]:
        if nodes := [node for node in self.nodes.values() if node.in_any([group])]:
            return nodes
        raise UserError(f"No node is in the group {group}.")

    def has(self, target: str) -> bool:
        return target in self.clusters or self.find(target) is not None

    def members(self, target: str) -> list[Node]:
        if target in self.clusters:
            return [node for node in self.nodes.values() if node.cluster == target]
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
        """The vars of the node's groups and then its own: later ones win."""
        groups = {name.casefold(): group for name, group in self.groups.items()}
        of_groups = [groups[name].vars for name in map(str.casefold, node.groups) if name in groups]
        return [*of_groups, node.vars]

    def all_vars(self, node: Node) -> dict[str, Any]:
        return {key: value for layer in self.var_layers(node) for key, value in layer.items()}
