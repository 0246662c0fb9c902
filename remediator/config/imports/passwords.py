"""Imported passwords. Only this process's memory has them, so it may have to read the source."""

import math
import threading
import time
from dataclasses import dataclass, field

from remediator.config.imports.listing import Contents, Host, SourceFailed
from remediator.config.imports.source import Source
from remediator.model.base import canonical, sha256
from remediator.model.errors import UserError
from remediator.model.secrets import Secret

RETRY_AFTER = 60.0
"""How long a source that failed is left alone."""


@dataclass
class _Memory:
    """The passwords of one source."""

    source: Source
    passwords: dict[str, str] = field(default_factory=dict, repr=False)
    stamp: str = ""
    """The source's stamp when this process last read it."""
    wanted_stamp: str = ""
    """Its stamp when any process last read it."""
    retry_at: float = -math.inf
    failure: str = ""
    lock: threading.Lock = field(default_factory=threading.Lock)

    def password(self, account: str) -> str:
        with self.lock:
            is_current = account in self.passwords and self.stamp == self.wanted_stamp
            if not is_current and time.monotonic() >= self.retry_at:
                try:
                    remember(self.source, self.source.read(), self.wanted_stamp)
                    self.failure = ""
                except SourceFailed as error:
                    self.failure = f"which cannot be read now: {error}"
                if self.failure or account not in self.passwords:
                    self.retry_at = time.monotonic() + RETRY_AFTER
            if account in self.passwords:
                return self.passwords[account]
            why = self.failure or "which no longer has it"
            raise UserError(f"its password is kept only in {self.source.name}, {why}")


_memories: dict[str, _Memory] = {}


class ImportedPassword(Secret, frozen=True):
    """Its own text says only where to find the password."""

    def reveal(self) -> str:
        key, _, account = self.root.partition(" ")
        return _memories[key].password(account)


class RefusedPassword(Secret, frozen=True):
    """Stands for a password that cannot be used, so that no logon is tried. Its text says why."""

    def reveal(self) -> str:
        raise UserError(self.root)


def remember(source: Source, contents: Contents, stamp: str) -> None:
    """Earlier passwords stay, because a list that has shrunk may not be taken."""
    memory = _memory(source)
    for host in contents.listing.hosts:
        if host.has_password:
            memory.passwords[_account(host)] = contents.passwords[host.name]
    memory.stamp = memory.wanted_stamp = stamp


def expect(source: Source, stamp: str) -> None:
    """Another process may have read an edit, and with it a new password."""
    _memory(source).wanted_stamp = stamp


def password_of(source: Source, host: Host) -> Secret:
    return ImportedPassword(f"{_key(source)} {_account(host)}")


def _key(source: Source) -> str:
    return sha256(str(source.saved_at))


def _memory(source: Source) -> _Memory:
    return _memories.setdefault(_key(source), _Memory(source))


def _account(host: Host) -> str:
    """A password that is read later must be for the same account on the same machine."""
    return sha256(canonical([host.name, *map(host.settings.get, ("address", "username"))]))
