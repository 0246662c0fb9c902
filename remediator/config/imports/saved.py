"""The last good list of a source, in a file of the state folder. It holds no password.

Commands use it in place of a source that may be slow, and everything falls back on it.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, Self

from filelock import FileLock, Timeout

from remediator.config.imports import passwords
from remediator.config.imports.listing import MOST_HOSTS, Listing, SourceFailed
from remediator.config.imports.source import TIMEOUT, Source
from remediator.model.base import Model


class Saved(Model):
    version: Literal[1] = 1
    stamp: str = ""
    """The source's stamp when it was last read, whether that worked or not."""
    good: Listing | None = None
    """The last list with which the site was loaded."""
    new: Listing | None = None
    """A later list, which has not been taken."""
    failure: str | None = None
    """Why the source could not be read, if the last try failed."""
    former: list[str] = []
    """The case-folded names of hosts that an earlier good list had, and this one lacks."""

    def with_new_taken(self) -> Self:
        if not self.new:
            return self
        before, now = (
            [host.name.casefold() for host in each.hosts]
            for each in (self.good or self.new, self.new)
        )
        former = dict.fromkeys([*self.former, *before]).keys() - now
        taken = {"good": self.new, "new": None, "former": sorted(former)[:MOST_HOSTS]}
        return self.model_copy(update=taken)


def load(source: Source) -> Saved:
    """A file that cannot be read counts as none, because the source can give the list again."""
    try:
        return Saved.model_validate_json(source.saved_at.read_bytes())
    except (OSError, ValueError):
        return Saved()


def read_again(source: Source, before: Saved, timeout: float = TIMEOUT) -> Saved:
    """What to save after reading the source now."""
    stamp = source.stamp()
    try:
        contents = source.read(timeout)
    except SourceFailed as error:
        return before.model_copy(update={"stamp": stamp, "failure": str(error), "new": None})
    passwords.remember(source, contents, stamp)
    new = None if contents.listing == before.good else contents.listing
    return before.model_copy(update={"stamp": stamp, "failure": None, "new": new})


def store(source: Source, before: Saved, now: Saved) -> None:
    """Call it with the lock. An unchanged file is left alone, since a daemon watches it."""
    if now == before:
        return
    handle, draft = tempfile.mkstemp(dir=source.state, prefix=".import-")
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(now.model_dump_json().encode())
            file.flush()
            os.fsync(handle)
        _give_to_owner_of_folder(Path(draft))
        Path(draft).replace(source.saved_at)
    finally:
        Path(draft).unlink(missing_ok=True)


@contextmanager
def locked(source: Source, patience: float) -> Iterator[bool]:
    """Yields False if another process is still reading the source. Raises OSError."""
    source.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = source.saved_at.with_suffix(".lock")
    lock = FileLock(path, mode=0o600, thread_local=False)
    with suppress(Timeout):
        lock.acquire(timeout=patience)
        _give_to_owner_of_folder(path)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def _give_to_owner_of_folder(path: Path) -> None:
    """A command run with sudo must not leave a file that the daemon cannot open."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(path, path.parent.stat().st_uid, -1, follow_symlinks=False)
