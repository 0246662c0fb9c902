"""Copies every row from one database to another, on either engine."""

from sqlalchemy import JSON, MetaData, Table, Text, bindparam, cast, func, insert, select

from remediator.store import tables
from remediator.store.database import Tx

BATCH = 1000


def copy_rows(source: Tx, target: Tx) -> int:
    """Returns how many. No controller is running on the copy, so their heartbeats stay behind."""
    copied = [each for each in tables.metadata.sorted_tables if each is not tables.controllers]
    rows = sum(_copy(source, target, table) for table in copied)
    if target.dialect.name == "postgresql":
        reset_sequences(target, tables.metadata)
    return rows


def _copy(source: Tx, target: Tx, table: Table) -> int:
    # JSON goes as text, so that it arrives letter for letter.
    as_text = [x.key for x in table.c if isinstance(x.type, JSON)]
    query = select(*((cast(x, Text) if x.key in as_text else x).label(x.key) for x in table.c))
    texts = {name: bindparam(name, type_=Text) for name in as_text}
    if target.dialect.name == "postgresql":
        add = insert(table).values({name: cast(text, JSON) for name, text in texts.items()})
    else:
        add = insert(table).values(texts)
    count = 0
    for rows in source.execute(query.execution_options(yield_per=BATCH)).partitions():
        target.execute(add, [row._asdict() for row in rows])
        count += len(rows)
    return count


def reset_sequences(tx: Tx, metadata: MetaData) -> None:
    """On PostgreSQL, have each table's next row numbered after those that were copied into it."""
    for table in metadata.tables.values():
        if (key := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, key.name)
            tx.execute(select(func.setval(sequence, func.max(key))))
