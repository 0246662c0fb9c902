"""Joins the hosts of all imports, and fits each between the defaults and the site's own entries."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from remediator.config.document import Document, Place
from remediator.config.imports.listing import Host
from remediator.config.imports.lists import Imported
from remediator.config.imports.passwords import RefusedPassword, password_of

_ACCOUNT = ("username", "password")
_INSTEAD = "under `defaults`, a group or the node"


@dataclass(frozen=True)
class ImportEntry:
    imported: Imported
    document: Document
    place: Place


@dataclass
class ImportedHost:
    """One machine, which several imports may list. The first to give a setting decides it."""

    name: str
    entries: list[ImportEntry] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)
    other_names: set[str] = field(default_factory=set)
    """Every name and address by which the imports know it, case-folded."""
    other_address: str | None = None
    """An address from a later import that differs from the one in use."""

    @property
    def acts(self) -> bool:
        return all(each.imported.entry.act for each in self.entries)

    def add(self, entry: ImportEntry, host: Host) -> None:
        self.entries.append(entry)
        self.groups += [*entry.imported.entry.groups, *host.groups]
        self.other_names |= {_folded(x) for x in (host.name, host.settings.get("address")) if x}
        new: dict[str, Any] = dict(host.settings)
        if host.has_password:
            new["password"] = password_of(entry.imported.source, host)
        if _differ(new.get("address"), self.settings.get("address")):
            self.other_address = new["address"]
        if _differ(new.get("username"), self.settings.get("username")):
            new.pop("password", None)
        self.settings = new | self.settings
        self.refused = host.refused | self.refused

    def between(self, defaults: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
        """The node's keys. `own` has those that its groups and its entry under `nodes` give.

        A password never goes with another account than the one written beside it, since that could
        lock the account.
        """
        settings = dict(self.settings)
        if "password" not in settings | own and all(map(defaults.get, _ACCOUNT)):
            settings.pop("username", None)
        has_other_account = "username" in self.refused and "username" not in settings
        if has_other_account or _differ(own.get("username"), settings.get("username")):
            settings.pop("password", None)
        keys = defaults | settings | own
        if "password" in self.refused and "password" not in keys:
            source = self.entries[0].imported.source.name
            keys["password"] = RefusedPassword(f"in {source}, {self.why_refused('password')}")
        return keys

    def why_refused(self, key: str) -> str:
        example = "password: ${NAME}" if key == "password" else key
        return f"{self.refused[key]}; give `{example}` {_INSTEAD}"


def join(entries: Iterable[ImportEntry]) -> dict[str, ImportedHost]:
    """The hosts by case-folded name.

    Ansible often names a host by the DNS name that another source has as its address. That is one
    machine, and as two nodes it would get each change twice.
    """
    hosts: dict[str, ImportedHost] = {}
    for entry in entries:
        by_address = {_folded(x.settings.get("address")): x for x in hosts.values()}
        earlier = dict(hosts)
        for host in entry.imported.listing.hosts if entry.imported.listing else ():
            name, address = host.name.casefold(), _folded(host.settings.get("address"))
            same = hosts.get(name) or by_address.get(name) or earlier.get(address)
            (same or hosts.setdefault(name, ImportedHost(host.name))).add(entry, host)
    return hosts


def _folded(value: Any) -> str:
    return str(value or "").casefold()


def _differ(one: Any, other: Any) -> bool:
    return bool(one and other) and _folded(one) != _folded(other)
