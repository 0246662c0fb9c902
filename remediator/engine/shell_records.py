"""Stores the shells that a controller's fleet opens, and finds those that dead controllers left.

A thread of its own does the writing, in batches. So a large fleet costs few commits, and a database
that is down or hangs keeps no session from opening.
"""

import threading
import time
from collections import defaultdict
from concurrent.futures import wait
from dataclasses import dataclass, field

from remediator.common.background import Job, Supervisor
from remediator.common.threads import in_background
from remediator.store import controllers, shells
from remediator.store.database import Database
from remediator.store.shells import Shell

PATIENCE = 3.0
"""The most seconds that a session waits for the database."""
COMMIT_GAP = 0.1
"""The fewest seconds between two commits."""
TIDY_EVERY = 5.0
"""Seconds between writes that no session is waiting for."""


@dataclass
class _Batch:
    opened: dict[str, Shell] = field(default_factory=dict)
    left: set[str] = field(default_factory=set)
    closed: set[str] = field(default_factory=set)
    stored: threading.Event = field(default_factory=threading.Event)
    to_delete: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By node, the shells of dead controllers. It is filled when the batch has been stored."""


class StoredShells:
    """Fits `remote.orphans.ShellRecords`. Only for a controller that writes a heartbeat: without
    one, the others would take it for dead and delete its shells."""

    def __init__(self, db: Database, controller: str, supervisor: Supervisor) -> None:
        self._db, self._me = db, controller
        self._lock = threading.Lock()
        self._next = _Batch()
        self._writing: _Batch | None = None
        self._wanted = threading.Event()
        self._job = Job(
            supervisor,
            "Recording shells",
            self._write,
            wait=self._wanted.wait,
            last=self._write,
            longest_wait=controllers.BEAT,
        )

    def __enter__(self) -> None:
        self._job.start()

    def __exit__(self, *_: object) -> None:
        self._job.stopping.set()
        self._wanted.set()
        self._job.join(PATIENCE)

    def add(self, shell: str, node: str, idle_timeout: float, *, for_changes: bool) -> list[str]:
        with self._lock:
            batch = self._next
            batch.opened[shell] = Shell(shell, node, self._me, for_changes, idle_timeout)
        self._wanted.set()
        # In an outage only the first sessions wait. The shell is stored when the database is back.
        now = time.monotonic()
        batch.stored.wait(min(self._job.trying_since, now) + PATIENCE - now)
        return batch.to_delete.pop(node, [])

    def leave(self, shell: str) -> None:
        with self._lock:
            self._next.left.add(shell)

    def forget(self, shell: str) -> None:
        with self._lock:
            self._next.left.discard(shell)
            if not self._next.opened.pop(shell, None):
                self._next.closed.add(shell)

    def keep_for_change(self, shell: str) -> bool:
        def ask() -> bool:
            with self._db.read() as tx:
                if shells.is_kept_for_changes(tx, shell, self._me):
                    return True
            with self._db.write() as tx:
                return shells.keep_for_changes(tx, shell, self._me)

        answer = in_background(ask)
        wait([answer], PATIENCE)
        return answer.done() and not answer.exception() and answer.result()

    def _write(self) -> float:
        self._wanted.clear()
        if self._writing:  # The last try failed.
            self._store(self._writing)
        with self._lock:
            self._writing, self._next = self._next, _Batch()
        self._store(self._writing)
        self._writing = None
        return TIDY_EVERY

    def _store(self, batch: _Batch) -> None:
        if not (batch.opened or batch.left or batch.closed):
            return
        nodes = {shell.node for shell in batch.opened.values()}
        with self._db.write() as tx:
            shells.add(tx, batch.opened.values())
            shells.start_idling(tx, batch.left)
            shells.remove(tx, batch.closed)
            taken = shells.take_from_the_dead(tx, nodes, self._me)
        for shell in taken:
            batch.to_delete[shell.node].append(shell.id)
        batch.stored.set()
        self._job.stopping.wait(COMMIT_GAP)
