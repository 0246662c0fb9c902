"""The `import` key of an inventory file."""

from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from remediator.model.base import Model
from remediator.model.values import Names, Seconds


def _long_enough(seconds: float) -> float:
    if seconds < 1:
        raise ValueError("give a time of at least 1s, such as 15m")
    return seconds


class Columns(Model):
    name: str | None = None
    """The column with the node's name. If the key is left out, it is `Name`, or else the column
    with the address."""
    address: str | None = None
    """The column with the node's address. If the key is left out, it is `DNSHostName`. A node with
    no address is reached by its name."""
    port: str | None = None
    """The column with the node's WinRM port."""
    enabled: str | None = None
    """The column that says False for a node to leave out. If the key is left out, it is
    `Enabled`."""
    groups: Names = []
    """Columns that name the node's groups. `OU` or `DistinguishedName` gives a group for each
    organisational unit that the computer is in."""


class Import(Model):
    ansible: str | None = None
    """An [Ansible inventory](../how-to/import-from-ansible.md): a file, a folder, or the saved
    output of `ansible-inventory --list`. The path is relative to this inventory file."""
    csv: str | None = None
    """A [CSV file](../how-to/import-from-csv.md) with a row for each server. The path is relative
    to this inventory file."""
    columns: Columns | None = None
    groups: Names = []
    """Groups that every node of this import is put in, besides those that the source gives it."""
    act: bool = False
    """Whether the policy's `mode: act` applies to these nodes. Until you set it, the daemon only
    observes them."""
    refresh: Annotated[Seconds, AfterValidator(_long_enough)] | None = None
    """How often the daemon reads the source again, such as `15m`. Without this key, it does so when
    it starts and when the source's files change."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.ansible) == bool(self.csv):
            raise ValueError("each entry needs one source, as in `ansible: FILE` or `csv: FILE`")
        if self.ansible and self.columns:
            raise ValueError("`columns` goes only with `csv`")
        return self
