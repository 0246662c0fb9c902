"""The lock on a unit while it is changed.

A run holds its own unit's lock from its first change to its end, or to the end of the cleanup that
it owes. It holds another unit's lock for one step.
"""

from sqlalchemy import bindparam, delete, exists, insert, select, update

from remediator.ladder.guards import HeldLock
from remediator.ladder.spec import Spec
from remediator.store.database import Tx, time_of
from remediator.store.runs import wake_next_in_queue
from remediator.store.tables import locks, operations, runs

_UNSETTLED = exists().where(operations.c.run == locks.c.run, operations.c.settled_at.is_(None))
# A run that was handed a lock has yet to get past `at_once`, so it counts as owing until then.
_OWES = runs.c.owed.is_not(None) | (
    (runs.c.kind == "cleanup") & ~exists().where(operations.c.run == locks.c.run)
)
_HOLDERS = select(
    locks.c.unit, locks.c.run, locks.c.may_need, runs.c.ended_at, _OWES, _UNSETTLED
).join(runs, runs.c.id == locks.c.run)
_LOCKED_BY = select(locks.c.run).where(locks.c.unit == bindparam("unit"))
_LOCK = insert(locks)
_RELEASE = delete(locks).where(locks.c.run == bindparam("id"), ~_UNSETTLED).returning(locks.c.unit)
_RELEASE_ALL = _RELEASE.where(~exists().where(runs.c.id == locks.c.run, runs.c.owed.is_not(None)))
_RELEASE_OTHERS = _RELEASE.where(locks.c.unit != bindparam("own"))


def holders(tx: Tx) -> list[HeldLock]:
    return [
        HeldLock(unit, run, end is not None and (unsettled or not owed), bool(owed), needs or ())
        for unit, run, needs, end, owed, unsettled in tx.execute(_HOLDERS)
    ]


def take(tx: Tx, spec: Spec, other: str | None = None) -> None:
    for unit in dict.fromkeys([spec.unit, other or spec.unit]):
        if tx.scalar(_LOCKED_BY, {"unit": unit}) != spec.id:
            may_need = spec.may_need if unit == spec.unit else None
            row = {"unit": unit, "run": spec.id, "since": time_of(tx), "may_need": may_need}
            tx.execute(_LOCK, row)


def release(tx: Tx, run: str) -> None:
    """Release the run's locks, unless it owes a cleanup or one of its results is unknown."""
    for unit in sorted(tx.scalars(_RELEASE_ALL, {"id": run})):
        wake_next_in_queue(tx, unit)


def release_others(tx: Tx, spec: Spec) -> None:
    for unit in sorted(tx.scalars(_RELEASE_OTHERS, {"id": spec.id, "own": spec.unit})):
        wake_next_in_queue(tx, unit)


def hand_over(tx: Tx, run: str, to: str) -> None:
    tx.execute(update(locks).filter_by(run=run).values(run=to))
