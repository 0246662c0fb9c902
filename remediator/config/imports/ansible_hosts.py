"""Turns the output of `ansible-inventory --list` into hosts, as Ansible's WinRM plugins read it."""

import os
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from remediator.config.imports.listing import (
    Contents,
    Host,
    Listing,
    SourceFailed,
    refuse_too_many,
)

NOT_WINRM = "`ansible_connection` is neither psrp nor winrm"

# The vars of each setting, without `ansible_`. The last one that a host has wins.
_PASSWORDS = "ssh_pass password winrm_pass winrm_password"
_VARS = {
    "psrp": {
        "address": "ssh_host host psrp_host",
        "port": "ssh_port port psrp_port",
        "ssl": "psrp_protocol",
        "auth": "psrp_auth",
        "username": "ssh_user user psrp_user",
        "password": f"psrp_password {_PASSWORDS}",
        "ca": "psrp_cert_trust_path psrp_ca_cert",
        "certificate": "psrp_certificate_pem",
        "key": "psrp_certificate_key_pem",
    },
    "winrm": {
        "address": "ssh_host host winrm_host",
        "port": "ssh_port port winrm_port",
        "ssl": "winrm_scheme",
        "auth": "winrm_transport",
        "username": "ssh_user user winrm_user",
        "password": _PASSWORDS,
        "ca": "winrm_ca_trust_path",
        "certificate": "winrm_cert_pem",
        "key": "winrm_cert_key_pem",
    },
}
_CONNECTIONS = {
    prefix + name: name for name in _VARS for prefix in ("", "ansible.builtin.", "ansible.legacy.")
}
_VALIDATION = {"psrp": "psrp_cert_validation", "winrm": "winrm_server_cert_validation"}
# Settings that change where or how Ansible connects and that a node lacks, with their usual values.
_NOT_USED = {
    "path": ("wsman", "/wsman"),
    "proxy": (),
    "configuration_name": ("microsoft.powershell",),
    "message_encryption": ("auto",),
    "negotiate_hostname_override": (),
    "negotiate_service": ("wsman",),
    "negotiate_delegate": ("false", "no"),
    "kerberos_hostname_override": (),
    "kerberos_delegation": ("false", "no"),
}
_AUTH = ("negotiate", "ntlm", "kerberos", "credssp", "basic", "certificate")


class _Group(BaseModel):
    hosts: list[str] = []
    children: list[str] = []
    vars: dict[str, Any] = {}
    """Only `--export` leaves vars here."""


class _Meta(BaseModel):
    hostvars: dict[str, dict[str, Any]] = {}


class _Output(BaseModel, extra="allow"):
    __pydantic_extra__: dict[str, _Group]
    meta: _Meta = Field(alias="_meta")


class _Refused(Exception):
    pass


def read_hosts(output: Any, folder: Path) -> Contents:
    """Paths in the hosts' vars are taken as relative to `folder`."""
    try:
        parsed = _Output.model_validate(_with_plain_names(output))
        groups = dict(parsed.__pydantic_extra__)
        groups_of = _groups_of_hosts(groups)
    except (ValidationError, CycleError):
        raise SourceFailed("it is not what `ansible-inventory --list` prints") from None
    refuse_too_many(len(groups_of))
    hosts, passwords = [], {}
    left_out: dict[str, list[str]] = defaultdict(list)
    warnings: dict[str, list[str]] = defaultdict(list)
    for name, names in groups_of.items():
        layers = [*(groups[x].vars for x in names), parsed.meta.hostvars.get(name, {})]
        variables = _Variables(layers, folder)
        if not variables.connection:
            left_out[NOT_WINRM].append(name)
            continue
        settings, refused = variables.settings()
        if password := settings.pop("password", None):
            passwords[name] = password
        own = [x for x in names if x not in ("all", "ungrouped")]
        hosts.append(
            Host(
                name=name,
                groups=own,
                settings=settings,
                has_password=bool(password),
                refused=refused,
            )
        )
        for warning in variables.warnings():
            warnings[warning].append(name)
    return Contents(Listing(hosts=hosts, left_out=left_out, warnings=warnings), passwords)


def _plain(value: Any) -> Any:
    """Ansible wraps text that it will never treat as a template, such as a plugin's."""
    return value.get("__ansible_unsafe", value) if isinstance(value, dict) else value


def _with_plain_names(output: Any) -> Any:
    for group in output.values() if isinstance(output, dict) else ():
        for key in ("hosts", "children"):
            if isinstance(group, dict) and isinstance(group.get(key), list):
                group[key] = list(map(_plain, group[key]))
    return output


def _groups_of_hosts(groups: dict[str, _Group]) -> dict[str, list[str]]:
    """Each host's groups and their ancestors, in the order in which Ansible applies their vars."""
    parents: dict[str, set[str]] = {name: set() for name in groups}
    for name, group in groups.items():
        for child in parents.keys() & group.children:
            parents[child].add(name)
    depth: dict[str, int] = {}
    lineage: dict[str, set[str]] = {}
    for name in TopologicalSorter(parents).static_order():
        depth[name] = 1 + max((depth[x] for x in parents[name]), default=0)
        lineage[name] = {name}.union(*(lineage[x] for x in parents[name]))
    found: dict[str, set[str]] = defaultdict(set)
    for name, group in groups.items():
        for host in group.hosts:
            found[host] |= lineage[name]
    return {host: sorted(names, key=lambda x: (depth[x], x)) for host, names in found.items()}


class _Variables:
    """One host's vars."""

    def __init__(self, layers: list[dict[str, Any]], folder: Path) -> None:
        self._folder = folder
        self._values = {
            name.removeprefix("ansible_"): value
            for layer in layers
            for name, value in layer.items()
            if name.startswith("ansible_")
        }
        self.connection = _CONNECTIONS.get(self._word("connection"), "")

    def settings(self) -> tuple[dict[str, Any], dict[str, str]]:
        """The keys of a node that these vars give, and those that cannot be used."""
        found: dict[str, Any] = {}
        refused = {}
        for key, names in _VARS[self.connection].items():
            given = [x for x in names.split() if self._values.get(x) not in (None, "", [])]
            try:
                if given:
                    found[key] = self._value(key, self._values[given[-1]])
            except _Refused as why:
                refused[key] = f"`ansible_{given[-1]}` {why}"
        if not refused.keys() & {"port", "ssl"}:
            self._join_port_and_scheme(found)
        key_file = found.pop("key", found.get("certificate"))
        if found.get("auth") == "ssl":
            found["auth"] = "certificate" if "certificate" in found else "basic"
        if refused.pop("key", None) or key_file != found.get("certificate"):
            found.pop("certificate", None)
            refused["certificate"] = "the certificate and its key must be in one file"
        if found.get("auth") != "certificate":
            refused.pop("certificate", None)
        return found, refused

    def warnings(self) -> list[str]:
        found = [
            f"`ansible_{name}` is not used, because a node has no such setting"
            for ending, usual in _NOT_USED.items()
            if self._word(name := f"{self.connection}_{ending}") not in ("", "none", *usual)
        ]
        if self._word(name := _VALIDATION[self.connection]) == "ignore":
            found.append(
                f"`ansible_{name}=ignore` is not honoured, because certificates are always "
                "checked; set `ca` to the PEM file of their authority, or to `system`"
            )
        return found

    def _word(self, name: str) -> str:
        return str(_plain(self._values.get(name, ""))).lower()

    def _value(self, key: str, value: Any) -> Any:
        if key == "auth":
            return _auth(",".join(map(_text, value if isinstance(value, list) else [value])))
        text = _text(value)
        if key == "port":
            if not (text.isdecimal() and len(text) <= 5):
                raise _Refused("is not a number")
            return int(text)
        if key == "ssl":
            if text.lower() not in ("http", "https"):
                raise _Refused("is neither http nor https")
            return text.lower() == "https"
        if key in ("ca", "certificate", "key"):
            return str(self._folder / os.path.expanduser(text))  # noqa: PTH111 (never raises)
        return text

    def _join_port_and_scheme(self, found: dict[str, Any]) -> None:
        """Either one decides the other, except that the winrm plugin's port is always 5986."""
        if "port" in found or "ssl" in found:
            is_https = found.setdefault("ssl", found.get("port") != 5985)
            port = found.get("port", 5986 if self.connection == "winrm" else None)
            # The usual port is left unsaid, so that it follows a group's or a node's own `ssl`.
            found["port"] = None if port == (5986 if is_https else 5985) else port


def _text(value: Any) -> str:
    text = _plain(value)
    if (isinstance(text, dict) and "__ansible_vault" in text) or "$ANSIBLE_VAULT;" in str(text):
        raise _Refused("is encrypted with Ansible Vault")
    if type(text) not in (str, int):
        raise _Refused("is not text")
    if isinstance(value, str) and any(mark in value for mark in ("{{", "{%", "{#")):
        raise _Refused("is a template, which ansible-inventory does not fill in")
    return str(text)


def _auth(text: str) -> str:
    """The winrm plugin takes a list, and tries each in turn."""
    first, *others = (each.strip() for each in text.lower().split(","))
    if {first, *others[:1]} == {"kerberos", "ntlm"}:
        return "negotiate"
    if first not in (*_AUTH, "ssl", "plaintext"):
        raise _Refused("is not a way to log on that Remediator has")
    return "basic" if first == "plaintext" else first
