"""Reads the states that 0.1 had DBOS store: a workflow for each epoch, and an output each turn."""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from remediator.model.errors import UserError
from remediator.store.migrations.from_0_1.defaults import Json

Read = Callable[[list[str]], Sequence[Sequence[Any]]]
_OUTPUTS = "SELECT workflow_uuid, function_id, output FROM {}operation_outputs WHERE workflow_uuid "


@contextmanager
def reader(tx: sa.Connection) -> Iterator[Read]:
    """A state that only ever made dry runs has no workflows, and one may have lost them."""
    if tx.dialect.name != "sqlite":
        known = sa.inspect(tx).has_table("operation_outputs", "dbos")
        query = sa.text(_OUTPUTS.format("dbos.") + "= ANY(:ids)")
        yield lambda ids: tx.execute(query, {"ids": ids}).all() if known else []
        return
    path = Path(str(tx.engine.url.database)).with_name("workflows.sqlite")
    try:
        with closing(sqlite3.connect(path if path.exists() else ":memory:")) as file:
            known = bool(file.execute("PRAGMA table_info(operation_outputs)").fetchall())
            sql = _OUTPUTS.format("") + "IN (SELECT value FROM json_each(?))"
            yield lambda ids: file.execute(sql, [json.dumps(ids)]).fetchall() if known else []
    except sqlite3.DatabaseError as error:
        raise UserError(
            f"Cannot read {path}: {error}. Move it away to upgrade without it."
        ) from None


def states(read: Read, epochs: dict[str, int]) -> dict[str, list[Json]]:
    """By run, in order. A later epoch comes later, whenever an earlier one last wrote."""
    ids = {f"{run}.{n}": (run, n) for run, last in epochs.items() for n in range(1, last + 1)}
    found = defaultdict(list)
    for workflow, _, output in sorted(read(list(ids)), key=lambda row: (ids[row[0]], row[1])):
        if state := json.loads(output or "null"):
            found[ids[workflow][0]].append(state)
    return found
