"""What the tables share."""

from typing import Any

from sqlalchemy import BigInteger, Column, Integer, MetaData, Text, text

metadata = MetaData()

# SQLite numbers rows by itself only for a plain INTEGER key.
SERIAL = BigInteger().with_variant(Integer(), "sqlite")


def primary(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, primary_key=True)


def required(name: str, kind: Any = Text, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def unit_column(**options: Any) -> Column[Any]:
    """A cluster, or a node that is in none. The stored column is `scope`, as in version 0.1."""
    return required("scope", key="unit", **options)


def only_where(condition: str) -> dict[str, Any]:
    """Only the migrations make indexes in PostgreSQL. Naming it here too would have every command
    import its dialect, which is slow."""
    return {"sqlite_where": text(condition)}
