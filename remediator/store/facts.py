"""What was seen on nodes: events with their bookmarks, samples, and whether each node answers."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cache
from math import inf
from operator import attrgetter
from typing import Any

from sqlalchemy import Executable, Select, Table, bindparam, insert, select, update

from remediator.model.base import canonical, sha256
from remediator.model.facts import Event, Sample
from remediator.model.text import printable
from remediator.store import tables
from remediator.store.database import Tx


def _between(table: Table, model: type[Event | Sample]) -> Select[Any]:
    query = select(*(table.c[each.name] for each in fields(model)))
    query = query.where(table.c.time.between(bindparam("since"), bindparam("until")))
    return query.order_by(table.c.time, table.c.seq).execution_options(yield_per=1000)


# Built once, because building a statement takes longer than running it.
_SAMPLES = _between(tables.samples, Sample)
_LAST_SAMPLES = (
    select(*_SAMPLES.selected_columns)
    .filter_by(target=bindparam("target"), probe=bindparam("probe"))
    .where(tables.samples.c.time >= bindparam("since"))
    .order_by(tables.samples.c.time.desc())
    .limit(bindparam("most"))
)
_COUNTED = _between(tables.events, Event).filter_by(standing="counted")
_ALIKE = select(*tables.events.c["digest", "held_by", "record"]).where(
    tables.events.c.digest.in_(bindparam("digests"))
)
_BOOKMARKS = select(tables.bookmarks).filter_by(node=bindparam("node"))
_insert = cache(insert)


@dataclass(frozen=True)
class NodeHealth:
    name: str
    up: bool = True
    last_heard: float | None = None
    trouble: str = ""
    """Why the node is down, or was not tried."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """The logs that cannot be read although the node answers, and why."""
    computer: str = ""
    """The name that the node writes in its events."""
    skew: float = 0.0
    """The node's clock minus ours."""
    tried: bool = True
    """False if no logon was tried, because other nodes refused the password. It is then not up."""

    @property
    def state(self) -> str:
        return "up" if self.up else "down" if self.tried else "not tried"


_HEALTH = select(*(tables.nodes.c[each.name] for each in fields(NodeHealth))).order_by("name")
_NAMED = _HEALTH.where(tables.nodes.c.name.in_(bindparam("names")))


def add_events(
    tx: Tx, events: Sequence[Event], *, held_by: str, unit: str, late_before: float
) -> tuple[list[Event], list[Event]]:
    """Store events read from the log of node `held_by`. Returns the new ones: (timely, late).

    Nodes of one `unit` may hold copies of each other's events. Identical events count as many times
    as they occur in the log that has the most of them. So a copy in another node's log is not
    counted, but a repeat in the same log is.
    """
    if not events:
        return [], []
    digests = [_digest(unit, event) for event in events]
    stored = {tuple(row) for row in tx.execute(_ALIKE, {"digests": list(set(digests))})}
    held: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for digest, holder, _ in stored:
        held[digest][holder] = held[digest].get(holder, 0) + 1

    rows = []
    by_standing: defaultdict[str, list[Event]] = defaultdict(list)
    for digest, event in zip(digests, events, strict=True):
        if (digest, held_by, event.record) in stored:
            continue
        counts = held[digest]
        here = counts.get(held_by, 0)
        if counts and here < max(counts.values()):
            standing = "copy"
        else:
            standing = "late" if event.time < late_before else "counted"
        counts[held_by] = here + 1
        by_standing[standing].append(event)
        row = _row(event)
        row.update(digest=digest, held_by=held_by, standing=standing, data=event.data or None)
        rows.append(row)
    if rows:
        tx.execute(_insert(tables.events), rows)
    return by_standing["counted"], by_standing["late"]


def has_event(tx: Tx, event: Event, *, held_by: str, unit: str) -> bool:
    digest = _digest(unit, event)
    stored = tx.execute(_ALIKE, {"digests": [digest]})
    return (digest, held_by, event.record) in map(tuple, stored)


def bookmarks(tx: Tx, node: str) -> dict[str, Any]:
    return {row.log: row.bookmark for row in tx.execute(_BOOKMARKS, {"node": node})}


def set_bookmarks(tx: Tx, node: str, by_log: Mapping[str, Any]) -> None:
    for log, bookmark in by_log.items():
        _put(tx, tables.bookmarks, {"node": node, "log": log}, {"bookmark": bookmark})


def add_samples(tx: Tx, samples: Iterable[Sample]) -> None:
    if rows := [_row(sample) | {"detail": printable(sample.detail)} for sample in samples]:
        tx.execute(_insert(tables.samples), rows)


def samples(tx: Tx, target: str, since: float, until: float | None = None) -> list[Sample]:
    query = _SAMPLES.filter_by(target=target)
    return [Sample(**row) for row in tx.execute(query, _span(since, until)).mappings()]


def last_samples(tx: Tx, target: str, probe: str, since: float, most: int) -> list[Sample]:
    wanted = {"target": target, "probe": probe, "since": since, "most": most}
    return [Sample(**row) for row in tx.execute(_LAST_SAMPLES, wanted).mappings()]


def history(tx: Tx, since: float, until: float | None = None) -> Iterator[Event | Sample]:
    """The events and samples that the detector saw, in time order. Skips copies and late events."""
    rows = tx.execute(_COUNTED, _span(since, until)).mappings()
    events = map(event_of, rows)
    readings = tx.execute(_SAMPLES, _span(since, until)).mappings()
    return heapq.merge(events, (Sample(**row) for row in readings), key=attrgetter("time"))


def event_of(row: Mapping[Any, Any]) -> Event:
    """The event in a row that has a column for each of its fields."""
    return Event(**{**row, "params": tuple(row["params"]), "data": row["data"] or {}})


def node_health(tx: Tx, names: Iterable[str] | None = None) -> dict[str, NodeHealth]:
    """Health by node name. A node that was never watched has no entry."""
    found = tx.execute(_HEALTH) if names is None else tx.execute(_NAMED, {"names": list(names)})
    return {row[0]: NodeHealth(*row) for row in found.all()}


def set_health(tx: Tx, health: NodeHealth) -> None:
    values = asdict(health)
    _put(tx, tables.nodes, {"name": values.pop("name")}, values)


def _digest(unit: str, event: Event) -> str:
    """Leaves out `data`: an event that was stored without its names is still the same event."""
    names = [name.casefold() for name in (unit, event.log, event.computer, event.source)]
    written = event.time if event.raw_time is None else event.raw_time
    return sha256(canonical([*names, event.id, written, event.params]))[:32]


def _row(fact: Event | Sample) -> dict[str, Any]:
    return {name: getattr(fact, name) for name in fact.__slots__}


def _span(since: float, until: float | None) -> dict[str, float]:
    return {"since": since, "until": inf if until is None else until}


@cache
def _update(table: Table) -> Executable:
    return update(table).where(*(x == bindparam(f"_{x.name}") for x in table.primary_key))


def _put(tx: Tx, table: Table, key: dict[str, Any], values: dict[str, Any]) -> None:
    where = {f"_{name}": value for name, value in key.items()}
    if not tx.execute(_update(table), where | values).rowcount:
        tx.execute(_insert(table), key | values)
