"""Reading a large state a page at a time, newest first."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import ColumnElement, Integer, Row, Text, cast, func, select, tuple_

from remediator.model.times import iso
from remediator.store import tables
from remediator.store.audit import head
from remediator.store.database import Tx
from remediator.store.rows import R, Rows

PAGE = 50
SEARCHED_AT_ONCE = 200_000
"""A search for words has no index, so it scans at most this many records for each page."""
_BEGAN = {"incidents": "opened_at", "runs": "started_at", "approvals": "asked_at"}


T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    rows: Sequence[T]
    next: str | None
    """The `before` of the next page."""


def page(
    tx: Tx,
    of: Rows[R],
    *conditions: ColumnElement[bool],
    before: str | None = None,
    limit: int = PAGE,
    **equal: str | None,
) -> Page[R]:
    """A page of the incidents, runs or approvals that began before the one with id `before`."""
    table = of.table
    began = table.c[_BEGAN[table.name]]
    query = of.select.where(*conditions, *(table.c[name] == x for name, x in equal.items() if x))
    if before:
        then = tx.scalar(select(began).where(table.c.id == before)) or 0.0
        query = query.where(began <= then, tuple_(began, table.c.id) < (then, before))
    rows = tx.execute(query.order_by(began.desc(), table.c.id.desc()).limit(limit + 1)).all()
    return Page(of.typed(rows[:limit]), rows[limit - 1].id if len(rows) > limit else None)


def audit_page(
    tx: Tx,
    *conditions: ColumnElement[bool],
    before: int | None = None,
    since: float | None = None,
    until: float | None = None,
    words: str = "",
    **equal: str | None,
) -> Page[Row[Any]]:
    table = tables.audit
    lowest, highest = 1, before - 1 if before else head(tx)[0]
    query = select(*table.c["seq", "at", "kind", "actor", "node", "incident", "run", "summary"])
    query = query.where(*conditions, *(table.c[name] == x for name, x in equal.items() if x))
    if since is not None or until is not None:
        span = (iso(since or 0, "milliseconds"), iso(until, "milliseconds") if until else "9999")
        # The no-op `+ 0` and `|| ''` steer the query planner: the index on `at` finds the range of
        # `seq`, which is then read in `seq` order, with nothing to sort.
        ends = select(func.min(table.c.seq + 0), func.max(table.c.seq + 0))
        first, last = tx.execute(ends.where(table.c.at.between(*span))).one()
        lowest, highest = first or 1, min(highest, last or 0)
        query = query.where(table.c.at.concat("").between(*span))
    floor = max(lowest, highest - SEARCHED_AT_ONCE + 1) if words else lowest
    if words:
        query = query.where(table.c.summary.icontains(words, autoescape=True))
    query = query.where(table.c.seq.between(floor, highest)).order_by(table.c.seq.desc())
    rows = tx.execute(query.limit(PAGE + 1)).all()
    if len(rows) > PAGE:
        return Page(rows[:PAGE], str(rows[PAGE - 1].seq))
    older = floor > max(lowest, tx.scalar(select(func.min(table.c.seq))) or 1)
    return Page(rows, str(floor) if older else None)


def thinned_samples(
    tx: Tx, target: str, probe: str, since: float, until: float, points: int
) -> list[tuple[float, float | None]]:
    """Splits the period into `points` intervals, and returns the highest sample of each.

    The result always ends with the latest sample.
    """
    table = tables.samples
    stretch = cast((table.c.time - since) * (points / (until - since)), Integer).label("stretch")
    read = select(stretch, table.c.time, table.c.value).filter_by(target=target, probe=probe)
    each = read.where(table.c.time.between(since, until)).subquery()
    query = select(func.max(each.c.time), func.max(each.c.value)).group_by(each.c.stretch)
    thinned = [(time, value) for time, value in tx.execute(query.order_by(each.c.stretch))]
    if not thinned:
        return []
    latest = select(table.c.value).filter_by(target=target, probe=probe, time=thinned[-1][0])
    last = (thinned[-1][0], tx.scalar(latest))
    return thinned if last == thinned[-1] else [*thinned, last]


def events_on(
    tx: Tx, nodes: Iterable[str], since: float, until: float, *, limit: int, characters: int
) -> Sequence[Row[Any]]:
    """The earliest `limit` events, each with its `text` cut to `characters`."""
    table = tables.events
    text = func.coalesce(func.nullif(table.c.message, ""), cast(table.c.params, Text))
    query = select(*table.c["time", "node", "source", "id"])
    query = query.add_columns(func.substr(text, 1, characters).label("text"))
    query = query.where(table.c.node.in_(nodes), table.c.standing != "copy")
    query = query.where(table.c.time.between(since, until))
    return tx.execute(query.order_by(table.c.time).limit(limit)).all()
