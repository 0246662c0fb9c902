"""The controller: one process's site, database and access to nodes, real or simulated."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol, Self

from remediator.common.background import Supervisor
from remediator.config.site import Site
from remediator.engine import artifacts, rebooting
from remediator.model.calls import (
    Answer,
    Collect,
    Collected,
    Diagnose,
    Inquire,
    MakePlans,
    Plans,
    Read,
    Reading,
)
from remediator.model.errors import UserError
from remediator.model.facts import EventFilter, Heard, Probe, Sample
from remediator.model.plans import Call, Operation, Plan, Result
from remediator.remote.errors import RemoteError
from remediator.remote.events import Batch, Bookmarks
from remediator.remote.fleet import Fleet
from remediator.store import runs, step_logs
from remediator.store.calls import NodeCall
from remediator.store.database import Database, StoreError

# On SQLite, how soon one process sees what another wrote, such as a vote.
POLL = 0.2


class Nodes(Protocol):
    """The part of `remote.fleet.Fleet` that runs use."""

    def owner(self, target: str) -> str: ...
    def plan(self, node: str, call: Call) -> Plan: ...
    def sample(self, node: str, probe: Probe, *, target: str) -> Sample: ...
    def events(self, node: str, filters: Iterable[EventFilter], bookmarks: Bookmarks) -> Batch: ...
    def inquire(self, operation: Operation) -> Result: ...
    def diagnose(self, request: Diagnose, *, stop: Callable[[], bool]) -> Result: ...
    def apply(
        self, operation: Operation, *, timeout: float, stop: Callable[[], bool], first: bool
    ) -> Result: ...


@dataclass
class Controller:
    """What the parts of one process share. A reload replaces `site`, so do not keep a copy."""

    id: str
    site: Site
    db: Database
    fleet: Nodes
    stopping: threading.Event = field(default_factory=threading.Event)
    supervisor: Supervisor = field(default_factory=Supervisor)
    files: artifacts.Files | None = None
    """None for simulated nodes, which have no files."""

    @classmethod
    def of_fleet(
        cls, id: str, site: Site, db: Database, fleet: Fleet, supervisor: Supervisor
    ) -> Self:
        """A controller of real nodes, which stores their steps' logs and collects their files."""
        fleet.keep_log = partial(step_logs.keep, db)
        return cls(id, site, db, fleet, supervisor=supervisor, files=fleet)

    def make_call(self, call: NodeCall) -> Answer:
        """Make one call to a node. A run waits on nodes only here, outside any transaction."""
        request = call.request
        if isinstance(request, MakePlans):
            return self._plan(request)
        if isinstance(request, Read):
            return self._read(request)
        if isinstance(request, Inquire):
            return self.inquire(request.operation)
        stop = partial(self.should_stop_waiting, call)
        if isinstance(request, Diagnose):
            return self.fleet.diagnose(request, stop=stop)
        if isinstance(request, Collect):
            if self.files is None:
                return Collected(f"Nothing was collected, because {request.node} is simulated.")
            return artifacts.collect(self.db, self.files, call.run, request, stop)
        # Only the process that recorded an operation sends it. Any other reads the receipt.
        return self.fleet.apply(request.operation, timeout=request.timeout, stop=stop, first=True)

    def inquire(self, operation: Operation) -> Result:
        if operation.plan.is_reboot:
            return rebooting.inquire(self.fleet, operation)
        return self.fleet.inquire(operation)

    def should_stop_waiting(self, call: NodeCall) -> bool:
        """Whether to stop waiting for a change: its run was cancelled, ended or taken over.

        A controller that is shutting down keeps waiting.
        """
        try:
            with self.db.read() as tx:
                run = runs.get(tx, call.run)
        except StoreError:
            return False
        return bool(run.cancelled_by or run.ended_at or run.epoch != call.epoch)

    def _plan(self, request: MakePlans) -> Plans:
        try:
            return Plans([self.fleet.plan(self.fleet.owner(at), x) for at, x in request.calls])
        except RemoteError as error:
            return Plans(error=str(error), transient=error.transient)
        except UserError as error:
            return Plans(error=str(error))

    def _read(self, request: Read) -> Reading:
        target, reading = request.target, Reading(self.db.now())
        try:
            owner = reading.owner = self.fleet.owner(target)
        except RemoteError as error:
            now, why = self.db.now(), str(error)
            reading.facts += [Sample(target, target, x.key, now, None, why) for x in request.probes]
            return reading
        reading.facts += [self.fleet.sample(owner, x, target=target) for x in request.probes]
        if request.filters:
            try:
                batch = self.fleet.events(owner, request.filters, request.bookmarks.get(owner, {}))
            except RemoteError:
                return reading  # With no `Heard`, the verifier knows that the log was not read.
            reading.bookmarks = batch.bookmarks
            reading.facts += [*batch.events, *([Heard(owner, batch.heard)] if batch.heard else [])]
        return reading
