"""The files that steps have collected. They are in the database, which every controller shares."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import select

from remediator.store.database import Tx, time_of
from remediator.store.rows import Rows
from remediator.store.tables import artifacts


class Artifact(NamedTuple):
    seq: int
    run: str
    step: str
    """The id of the step's operation, or of its attempt if it is `read_only`."""
    node: str
    path: str
    size: int
    size_on_node: int
    """More than `size` if only the file's end was kept."""
    sha256: str
    collected_at: float


_ROWS = Rows(artifacts, Artifact)


def add(
    tx: Tx, *, run: str, step: str, node: str, path: str, content: bytes, size_on_node: int
) -> None:
    """Does nothing if the step already has this file."""
    if not _ROWS.find(tx, step=step, path=path):
        _ROWS.add(
            tx,
            run=run,
            step=step,
            node=node,
            path=path,
            size=len(content),
            size_on_node=size_on_node,
            sha256=hashlib.sha256(content).hexdigest(),
            collected_at=time_of(tx),
            content=content,
        )


def of_runs(tx: Tx, ids: Sequence[str]) -> list[Artifact]:
    return _ROWS.read(tx, _ROWS.select.where(artifacts.c.run.in_(ids)).order_by(artifacts.c.seq))


def content_of(tx: Tx, artifact: Artifact) -> bytes | None:
    """None if it has just been pruned."""
    found: bytes | None = tx.scalar(select(artifacts.c.content).filter_by(seq=artifact.seq))
    return found
