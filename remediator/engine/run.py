"""One executor's hold on one run: what every move needs."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from remediator.config.site import Site
from remediator.ladder.spec import Spec
from remediator.ladder.state import State
from remediator.notation import templates
from remediator.remote.errors import RemoteError
from remediator.store import runs
from remediator.store.database import Database, Tx

if TYPE_CHECKING:  # Commands that only read or write the state need not load pypsrp.
    from remediator.remote.fleet import Fleet

# How soon a waiting run sees what another process wrote, such as a vote.
POLL = 0.2
# How long an automatic run keeps asking a node that does not answer.
PATIENCE = 300.0

T = TypeVar("T")


@dataclass
class Controller:
    """What the runs of one process share. A reload replaces `site`."""

    id: str
    site: Site
    db: Database
    fleet: "Fleet"
    stopping: threading.Event = field(default_factory=threading.Event)


class Suspended(Exception):
    """This executor is stopping, or another has taken the run over. The run itself goes on."""


class Cancelled(Exception):
    """Its text is who cancelled."""


@dataclass(frozen=True)
class Run:
    controller: Controller
    spec: Spec
    stint: int

    @property
    def site(self) -> Site:
        return self.controller.site

    @property
    def db(self) -> Database:
        return self.controller.db

    @property
    def fleet(self) -> "Fleet":
        return self.controller.fleet

    @contextmanager
    def write(self) -> Iterator[Tx]:
        """A transaction that a controller which was frozen and replaced cannot begin."""
        with self.db.write() as tx:
            self.cancelled_by(tx)
            yield tx

    def cancelled_by(self, tx: Tx) -> str | None:
        standing = runs.standing(tx, self.spec.id)
        if standing.stint != self.stint or standing.ended_at is not None:
            raise Suspended
        by: str | None = standing.cancelled_by
        return by

    def check(self) -> None:
        if self.controller.stopping.is_set():
            raise Suspended
        with self.db.read() as tx:
            if by := self.cancelled_by(tx):
                raise Cancelled(by)

    def wait(self) -> None:
        """Wait a moment, or until there is news."""
        self.db.wait(POLL)
        self.check()

    def patiently(self, read: Callable[[], T]) -> T:
        """Ride out a node's brief trouble. A person who is watching would rather hear at once."""
        give_up = time.monotonic() + (0 if self.spec.operator else PATIENCE)
        while True:
            try:
                return read()
            except RemoteError as error:
                if not error.transient or time.monotonic() >= give_up:
                    raise
            self.controller.stopping.wait(2)
            self.check()

    def host(self, step: int) -> str:
        """Where a step goes now. A service stopped on one node is not started on another."""
        spec = self.spec
        if spec.undoes:
            action = self.site.catalogue.actions.get(spec.rungs[0].steps[step].action)
            if not (action and action.declaration.follows_cluster):
                return spec.changed_on[step]
        return self.fleet.owner(spec.target)

    def record(self, kind: str, summary: str, **fields: Any) -> None:
        with self.write() as tx:
            runs.record(tx, self.spec, kind, summary, **fields)

    def undo_after(self, state: State) -> float | None:
        after = state.current(self.spec).undo_after
        return None if after is None else templates.duration(after, state.context(self.spec))
