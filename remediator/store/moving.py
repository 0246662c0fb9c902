"""Moves a SQLite state into an empty PostgreSQL database. The two are never both usable."""

from contextlib import closing

from sqlalchemy import select

from remediator.config.settings import Settings
from remediator.model.errors import UserError
from remediator.store import audit, chain, tables
from remediator.store.connect import connect
from remediator.store.copying import copy_rows
from remediator.store.database import SQLITE_FILE, Database, Tx, stage_of_move
from remediator.store.exclusive_use import exclusive_use


def move(settings: Settings, target: Database, actor: str) -> int:
    """Returns the number of rows copied. It is safe to kill at any point and run again."""
    if not (settings.state / SQLITE_FILE).exists():
        raise UserError(f"{settings.state} holds no {SQLITE_FILE}, so there is nothing to move.")
    with closing(connect(settings.model_copy(update={"database": None}), moving=True)) as source:
        rows = 0
        # The source commits first, so it is out of use before the target can be used.
        with target.write() as to, source.write() as tx, exclusive_use(source, tx, "moved"):
            to.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '30min'")
            if not (stage_of_move(tx) and _is_already_copied(tx, to)):
                rows = _copy(tx, to, target)
                audit.append(to, "state.moved", "The state was moved from SQLite", actor=actor)
                _mark(tx, "moving")
        with source.write() as tx:
            _mark(tx, "moved")
    return rows


def _copy(tx: Tx, to: Tx, target: Database) -> int:
    for table in tables.metadata.sorted_tables:
        if to.execute(select(1).select_from(table).limit(1)).first():
            raise UserError(
                f"The database {target.url.database} is not empty: {table.name} has rows."
                " Create a new database, and name that one with `database` in the settings."
            )
    rows = copy_rows(tx, to)
    if chain.verify(audit.search(to)) != chain.verify(audit.search(tx)):
        raise UserError("The audit log did not arrive as it was sent, so nothing was moved.")
    return rows


def _is_already_copied(tx: Tx, to: Tx) -> bool:
    _, head = audit.head(tx)
    return any(record["previous"] == head for record in audit.search(to, kind="state.moved"))


def _mark(tx: Tx, stage: str) -> None:
    """Record the stage as a trigger that refuses new audit records.

    Every change writes one, so this also stops a command that already has the state open.
    """
    tx.exec_driver_sql(
        f"CREATE TRIGGER IF NOT EXISTS {stage} BEFORE INSERT ON audit"
        " BEGIN SELECT RAISE(ABORT, 'This state has been moved to PostgreSQL.'); END"
    )
