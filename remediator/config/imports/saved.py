"""The last good list of a source, in a file of the state folder. It holds no password.

Commands use it in place of a source that may be slow, and everything falls back on it.
"""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal, Self

from remediator.config.imports.listing import MOST_HOSTS, Listing
from remediator.config.imports.source import Source
from remediator.model.base import Model
from remediator.model.private_files import give_to_owner_of_folder, write_private

_SAVING_TIMEOUT = 5.0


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

    def after_reading(self, stamp: str, result: Listing | str) -> Self:
        """`result` is the source's list, or why it failed."""
        if isinstance(result, str):
            return self.model_copy(update={"stamp": stamp, "failure": result, "new": None})
        new = None if result == self.good else result
        return self.model_copy(update={"stamp": stamp, "failure": None, "new": new})

    def after_taking(self, listing: Listing) -> Self:
        before, now = (
            {host.name.casefold() for host in each.hosts}
            for each in (self.good or listing, listing)
        )
        former = sorted(before.union(self.former) - now)[:MOST_HOSTS]
        new = None if self.new == listing else self.new
        return self.model_copy(update={"good": listing, "new": new, "former": former})


def load(source: Source) -> Saved:
    """A file that cannot be read counts as none, because the source can give the list again."""
    try:
        return Saved.model_validate_json(source.saved_at.read_bytes())
    except (OSError, ValueError):
        return Saved()


def change(source: Source, changed: Callable[[Saved], Saved]) -> Saved:
    """An unchanged file is left alone, since a daemon watches it. Raises OSError."""
    with locked(source, "saving", _SAVING_TIMEOUT) as is_mine:
        if not is_mine:
            raise OSError(errno.EBUSY, "another process is writing it")
        now = changed(before := load(source))
        if now != before:
            write_private(source.saved_at, now.model_dump_json().encode())
    return now


@contextmanager
def locked(source: Source, task: Literal["reading", "saving"], patience: float) -> Iterator[bool]:
    """Yields False if another process or thread is still at that task. Raises OSError."""
    from filelock import FileLock, Timeout  # Slow to import, and most commands save no list.

    source.state.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = source.saved_at.with_suffix(f".{task}.lock")
    lock = FileLock(path, mode=0o600, thread_local=False)
    with suppress(Timeout):
        lock.acquire(timeout=patience)
        give_to_owner_of_folder(path)
    try:
        yield lock.is_locked
    finally:
        lock.release()
