"""Reads a table's rows as typed objects, with statements that are built only once."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar, get_type_hints

from pydantic import TypeAdapter
from sqlalchemy import JSON, Executable, Select, Table, bindparam, insert, select, update

from remediator.model.base import STORED
from remediator.store.database import Tx

R = TypeVar("R", bound=NamedTuple)


class Rows(Generic[R]):
    """Each field of `kind` names a column. A JSON column is checked against its field's type."""

    def __init__(self, table: Table, kind: type[R], *others: Table) -> None:
        self.table, self._kind = table, kind
        tables = (table, *others)
        columns = [next(x.c[name] for x in tables if name in x.c) for name in kind._fields]
        self.select: Select[Any] = select(*columns)
        self._json = tuple(at for at, column in enumerate(columns) if isinstance(column.type, JSON))
        self._insert = insert(table)

    def typed(self, rows: Iterable[Sequence[Any]]) -> list[R]:
        if not self._json:
            return list(map(self._kind._make, rows))
        found = []
        for row in rows:
            values = list(row)
            for at in self._json:
                values[at] = _adapter(self._kind, at).validate_python(values[at], context=STORED)
            found.append(self._kind._make(values))
        return found

    def read(self, tx: Tx, query: Executable, **parameters: Any) -> list[R]:
        """`query` must be built on `self.select`."""
        return self.typed(tx.execute(query, parameters).all())

    def all(self, tx: Tx, **equal: Any) -> list[R]:
        return self.read(tx, _matching(self.select, self.table, *equal), **equal)

    def find(self, tx: Tx, **equal: Any) -> R | None:
        return next(iter(self.all(tx, **equal)), None)

    def get(self, tx: Tx, **equal: Any) -> R:
        [row] = self.all(tx, **equal)
        return row

    def add(self, tx: Tx, **columns: Any) -> None:
        tx.execute(self._insert, columns)

    def change(self, tx: Tx, key: str, /, **columns: Any) -> None:
        tx.execute(_update(self.table), {"_key": key, **columns})


@cache
def _adapter(kind: type[NamedTuple], at: int) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(kind)[kind._fields[at]])


@cache
def _matching(query: Select[Any], table: Table, *names: str) -> Select[Any]:
    return query.where(*(table.c[name] == bindparam(name) for name in names))


@cache
def _update(table: Table) -> Executable:
    [key] = table.primary_key
    return update(table).where(key == bindparam("_key"))
