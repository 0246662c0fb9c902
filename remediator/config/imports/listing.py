"""What a source says, in the same form for every kind of source. All of its text is only data."""

from dataclasses import dataclass, field

from remediator.model.base import Model
from remediator.model.text import counted, one_line

MOST_BYTES = 64 * 2**20
MOST_HOSTS = 50_000


class SourceFailed(Exception):
    """A source could not be read. The text never quotes anything that could be a password."""


class Host(Model):
    name: str
    groups: list[str] = []
    """Parents come before their children."""
    settings: dict[str, str | int | bool | None] = {}
    """Keys of a node, but never `password`."""
    has_password: bool = False
    refused: dict[str, str] = {}
    """Each key of a node for which the source has a value that cannot be used, and why."""


class Listing(Model):
    hosts: list[Host] = []
    left_out: dict[str, list[str]] = {}
    """The names of the other hosts, by the reason."""
    warnings: dict[str, list[str]] = {}
    """The names of the hosts that each warning is about."""


@dataclass(frozen=True)
class Contents:
    listing: Listing
    passwords: dict[str, str] = field(default_factory=dict, repr=False)
    """By the host's name. They are apart from the listing, which is stored."""


def some_of(names: list[str]) -> str:
    """As in `5 hosts (A, B, C, ...)`."""
    shown = ", ".join(one_line(name, 60) for name in names[:3])
    return f"{counted(len(names), 'host')} ({shown}{', ...' if names[3:] else ''})"


def refuse_too_many(count: int) -> None:
    if count > MOST_HOSTS:
        raise SourceFailed(f"it has more than {MOST_HOSTS:,} hosts; import only a part of it")
