"""Works out which node owned a cluster's group, and when."""

from dataclasses import dataclass
from itertools import groupby

from sqlalchemy import func, or_, select

from remediator.config.site import Site
from remediator.ladder.guards import MOVE
from remediator.model.plans import Status
from remediator.report.cases import Case
from remediator.store.database import Tx
from remediator.store.tables import operations, runs, samples

# If two owners were seen more than this many seconds apart, the time of the move is unknown.
LONGEST_MOVE = 1800.0

_Sighting = tuple[float, str]


@dataclass(frozen=True)
class Stay:
    """A period that a cluster's group spent on one node."""

    node: str
    first: float
    last: float
    timed: bool
    """Whether `first` is when the group arrived, and not just when it was first seen there."""


def read_stays(tx: Tx, site: Site, cluster: str, since: float, cases: list[Case]) -> list[Stay]:
    """The group's stays, oldest first.

    Remediator's moves are stored as operations. Other moves are inferred from which node the
    samples came from.
    """
    moves = _moves(tx, site, cluster, since)
    seen = [
        *_sampled(tx, cluster, since),
        *(sighting for move in moves for sighting in move),
        *((case.opened, case.node) for case in cases),
    ]
    arrivals = {arrival for _, arrival in moves}
    stays: list[Stay] = []
    for node, run in groupby(sorted(seen), key=lambda sighting: sighting[1]):
        times = [time for time, _ in run]
        soon = bool(stays) and times[0] - stays[-1].last <= LONGEST_MOVE
        stays.append(Stay(node, times[0], times[-1], soon or (times[0], node) in arrivals))
    return stays


def _moves(tx: Tx, site: Site, cluster: str, since: float) -> list[tuple[_Sighting, _Sighting]]:
    query = select(operations).join(runs, runs.c.id == operations.c.run)
    query = query.where(operations.c.action == MOVE, runs.c.unit == cluster)
    moves = []
    for row in tx.execute(query.where(operations.c.settled_at >= since)):
        to = site.inventory.find(str(row.plan.get("data", {}).get("to", "")))
        if to and row.result and row.result["status"] == Status.APPLIED:
            moves.append(((row.sent_at, row.host), (row.settled_at, to.name)))
    return moves


def _sampled(tx: Tx, cluster: str, since: float) -> list[_Sighting]:
    """The first and last reading of each stay."""
    node, time = samples.c.node, samples.c.time
    before = func.lag(node, 1, "").over(order_by=time).label("before")
    after = func.lead(node, 1, "").over(order_by=time).label("after")
    known = select(time, node, before, after).filter_by(target=cluster)
    read = known.where(time >= since, samples.c.value.is_not(None)).subquery()
    edge = or_(read.c.before != read.c.node, read.c.after != read.c.node)
    return [(row.time, row.node) for row in tx.execute(select(read).where(edge))]
