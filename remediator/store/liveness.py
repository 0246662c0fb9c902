"""Shows that a controller is alive: a heartbeat in the database and, with SQLite, file locks."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

from remediator.common.background import Job, Supervisor
from remediator.store import controllers
from remediator.store.database import Database, StoreError

RUNNING = "running"
"""The lock that shows that a daemon is alive.

Commands take it briefly to test it, so a starting daemon waits for it instead of failing.
"""
# Longer than another command holds the lock to test it.
_TEST_FOR = 0.1


def controller_id() -> str:
    return f"{socket.gethostname()}-{os.getpid()}-{token_hex(2)}"


@contextmanager
def state_lock(db: Database, name: str) -> Iterator[bool]:
    """Try to take the named lock, and yield whether that worked.

    Always True on PostgreSQL, which supports several controllers and needs no lock.
    """
    if not db.is_sqlite:
        yield True
        return
    from filelock import FileLock, Timeout  # Slow to import, and `pause` takes no lock.

    lock = FileLock(db.folder / f"{name}.lock", mode=0o600, thread_local=False)
    with suppress(Timeout):
        lock.acquire(blocking=False)
    try:
        yield lock.is_locked
    finally:
        lock.release()


def daemon_holds_lock(folder: Path) -> bool:
    """On SQLite, the lock proves that a daemon is alive even if it cannot write its heartbeat."""
    from filelock import FileLock, Timeout

    path = folder / f"{RUNNING}.lock"
    try:
        # A file made here could belong to root, and the daemon could not open it.
        if path.exists():
            with FileLock(path, mode=0o600, timeout=_TEST_FOR):
                pass
    except OSError as error:
        return isinstance(error, Timeout)
    return False


@contextmanager
def heartbeating(
    db: Database, id: str, *, daemon: bool, supervisor: Supervisor | None = None
) -> Iterator[Job]:
    """Write this controller's heartbeat during the block. With SQLite, lock `executor` first."""
    with db.write() as tx:
        controllers.forget(tx, everyone=db.is_sqlite)
        controllers.beat(tx, id, daemon=daemon)

    def beat() -> float:
        with db.write() as tx:
            controllers.beat(tx, id, daemon=daemon)
        return controllers.BEAT

    # Backoff is capped at one beat, or after an outage others would presume this controller dead.
    name, longest = "Writing the heartbeat", controllers.BEAT
    job = Job(supervisor or Supervisor(), name, beat, vital=True, longest_wait=longest).start()
    try:
        yield job
    finally:
        job.stop()
        with suppress(StoreError), db.write() as tx:
            controllers.leave(tx, id)
