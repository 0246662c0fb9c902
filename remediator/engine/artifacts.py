"""Brings back the files that a step's `collect` names. Nothing here can fail the step."""

from collections.abc import Callable
from typing import Protocol

from remediator.model.calls import Collect, Collected
from remediator.model.text import clip, counted, format_size, one_line, printable
from remediator.remote.collecting import Fetched, Listing
from remediator.remote.errors import Failed, RemoteError
from remediator.store import artifacts
from remediator.store.artifacts import Artifact
from remediator.store.database import Database

MOST_FILES = 50
FILE_BYTES = 10 * 2**20
STEP_BYTES = 25 * 2**20
RUN_BYTES = 100 * 2**20


class Files(Protocol):
    """The part of `remote.fleet.Fleet` that reads a node's files."""

    def list_files(
        self, node: str, path: str, most: int, *, stop: Callable[[], bool]
    ) -> Listing: ...
    def read_file(
        self, node: str, path: str, most: int, *, stop: Callable[[], bool]
    ) -> Fetched: ...


def collect(
    db: Database, files: Files, run: str, request: Collect, stop: Callable[[], bool]
) -> Collected:
    """After a crash this is called again, and fetches only the files that are not stored yet."""
    collector = _Collector(db, files, run, request, stop)
    try:
        for path in request.paths:
            collector.take_matches(path)
    except RemoteError as error:
        collector.notes.append(f"The rest was not collected: {one_line(str(error))}")
    kept, _ = collector.stored()
    said = f"Collected {counted(len(kept), 'file')} from {request.node}"
    said += (
        f" ({format_size(sum(x.size for x in kept))}): remediate artifacts {run}" if kept else "."
    )
    if cut := sum(x.size < x.size_on_node for x in kept):
        collector.notes.insert(0, f"Only the end was kept of {counted(cut, 'large file')}.")
    return Collected(clip("\n".join([said, *collector.notes]), 2000))


class _Collector:
    def __init__(
        self, db: Database, files: Files, run: str, request: Collect, stop: Callable[[], bool]
    ) -> None:
        self._db, self._files, self._run = db, files, run
        self._node, self._step, self._stop = request.node, request.id, stop
        self.notes: list[str] = []

    def stored(self) -> tuple[list[Artifact], int]:
        """The step's artifacts so far, and how many bytes the next may have."""
        with self._db.read() as tx:
            of_run = artifacts.of_runs(tx, [self._run])
        kept = [each for each in of_run if each.step == self._step]
        step_room = STEP_BYTES - sum(each.size for each in kept)
        room = min(FILE_BYTES, step_room, RUN_BYTES - sum(each.size for each in of_run))
        return kept, room if len(kept) < MOST_FILES else 0

    def take_matches(self, pattern: str) -> None:
        """Raises `RemoteError` only if the node cannot be reached."""
        try:
            listing = self._files.list_files(self._node, pattern, MOST_FILES, stop=self._stop)
        except Failed as error:
            self._leave_out(pattern, str(error))
            return
        if not (listing.paths or listing.links):
            self.notes.append(f"No file matches {pattern}.")
        for link in listing.links:
            self._leave_out(link, "It is a link.")
        if over := listing.more + sum(not self._take(path) for path in listing.paths):
            self._leave_out(f"{counted(over, 'older file')} of {pattern}", "A limit was reached.")

    def _take(self, path: str) -> bool:
        """False if there is no room for the file."""
        kept, room = self.stored()
        if printable(path) in {each.path for each in kept}:
            return True
        if room <= 0:
            return False
        try:
            content, size = self._files.read_file(self._node, path, room, stop=self._stop)
        except Failed as error:
            self._leave_out(path, str(error))
            return True
        with self._db.write() as tx:
            artifacts.add(
                tx,
                run=self._run,
                step=self._step,
                node=self._node,
                path=printable(path),
                content=content,
                size_on_node=size,
            )
        return True

    def _leave_out(self, what: str, why: str) -> None:
        self.notes.append(f"Left out {one_line(what)}: {one_line(why)}")
