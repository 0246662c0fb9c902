"""Copies every row from one database to another, on either engine."""

from sqlalchemy import JSON, MetaData, Table, Text, bindparam, cast, func, insert, select

from remediator.store import tables
from remediator.store.database import Tx

BATCH = 1000


def copy_rows(source: Tx, target: Tx) -> int:
    """Returns the number of rows. Skips `controllers`, since none is running on the copy."""
    copied = [each for each in tables.metadata.sorted_tables if each is not tables.controllers]
    rows = sum(_copy(source, target, table) for table in copied)
    if target.dialect.name == "postgresql":
        reset_sequences(target, tables.metadata)
    return rows


def _copy(source: Tx, target: Tx, table: Table) -> int:
    # JSON is copied as text, so that it arrives exactly as it was stored.
    as_text = [x.key for x in table.c if isinstance(x.type, JSON)]
    query = select(*((cast(x, Text) if x.key in as_text else x).label(x.key) for x in table.c))
    texts = {name: bindparam(name, type_=Text) for name in as_text}
    if target.dialect.name == "postgresql":
        add = insert(table).values({name: cast(text, JSON) for name, text in texts.items()})
    else:
        add = insert(table).values(texts)
    # One artifact can hold megabytes.
    count, batch = 0, 1 if table is tables.artifacts else BATCH
    for rows in source.execute(query.execution_options(yield_per=batch)).partitions():
        target.execute(add, [row._asdict() for row in rows])
        count += len(rows)
    return count


def reset_sequences(tx: Tx, metadata: MetaData) -> None:
    """On PostgreSQL, make each table's sequence continue after the rows that were copied in."""
    for table in metadata.tables.values():
        if (key := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, key.name)
            tx.execute(select(func.setval(sequence, func.max(key))))
