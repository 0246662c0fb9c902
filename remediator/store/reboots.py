"""Planned reboots, as their stored operations show them to every controller."""

from math import inf
from typing import NamedTuple

from sqlalchemy import bindparam, or_

from remediator.model.plans import REBOOT, Result, Status
from remediator.store.database import Tx
from remediator.store.rows import Rows
from remediator.store.tables import operations, runs

LATER_STEPS = 600.0
"""For how many seconds after a node is back its run may still be putting it in order."""
LATE_FAILURE = 60.0
"""For how many seconds after a node is back a watcher may still report a try that failed."""
_NEVER_BEGAN = (Status.FAILED, Status.STALE, Status.NOT_SENT)


class Reboot(NamedTuple):
    id: str
    run: str
    host: str
    sent_at: float
    result: Result | None
    settled_at: float | None
    ended_at: float | None
    """When its run ended."""

    @property
    def quiet_until(self) -> float:
        """When faults on the node stop being put down to the reboot. Infinite until it is known."""
        return min(self.ended_at or inf, (self.settled_at or inf) + LATER_STEPS)

    def explains_absence(self, now: float) -> bool:
        if self.settled_at is None:
            return self.ended_at is None
        return now < self.settled_at + LATE_FAILURE


_ROWS = Rows(operations, Reboot, runs)
_OF_UNIT = (
    _ROWS.select.select_from(operations)
    .join(runs, runs.c.id == operations.c.run)
    .where(operations.c.unit == bindparam("unit"), operations.c.action == REBOOT)
    .where(or_(runs.c.ended_at.is_(None), runs.c.ended_at >= bindparam("since")))
    .order_by(operations.c.sent_at.desc())
)


def _of_unit(tx: Tx, unit: str, since: float) -> list[Reboot]:
    found = _ROWS.read(tx, _OF_UNIT, unit=unit, since=since)
    return [each for each in found if not (each.result and each.result.status in _NEVER_BEGAN)]


def under_way(tx: Tx, unit: str, at: float) -> list[Reboot]:
    """The reboots in a unit to which a fault at that time may be due, the latest first."""
    return [each for each in _of_unit(tx, unit, at) if each.sent_at <= at <= each.quiet_until]


def keeping_away(tx: Tx, unit: str, host: str, now: float) -> Reboot | None:
    """The reboot that explains why a node does not answer."""
    recent = _of_unit(tx, unit, now - LATE_FAILURE)
    return next((x for x in recent if x.host == host and x.explains_absence(now)), None)
