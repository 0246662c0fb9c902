"""The processes that carry out runs, and the leases that divide the fleet among daemons."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import bindparam, delete, func, insert, select, update

from remediator.model.base import sha256
from remediator.store.database import Database, Tx, time_of
from remediator.store.rows import Rows
from remediator.store.tables import controllers, leases

BEAT = 3.0
PRESUMED_DEAD = 15.0


class Process(NamedTuple):
    id: str
    daemon: bool


class Lease(NamedTuple):
    unit: str
    controller: str
    epoch: int


_PROCESSES, _LEASES = Rows(controllers, Process), Rows(leases, Lease)
_RELEASE, _TAKE = delete(leases).filter_by(unit=bindparam("unit")), insert(leases)
_COUNT = select(func.count()).where(leases.c.controller == bindparam("me"))
_BEAT = update(controllers).where(controllers.c.id == bindparam("me"))
_ALIVE = _PROCESSES.select.where(controllers.c.last_beat > bindparam("since")).order_by(
    controllers.c.id
)


def beat(tx: Tx, id: str, *, daemon: bool) -> None:
    now = time_of(tx)
    if not tx.execute(_BEAT, {"me": id, "last_beat": now}).rowcount:
        _PROCESSES.add(tx, id=id, daemon=daemon, started_at=now, last_beat=now)


def alive(tx: Tx) -> list[Process]:
    return _PROCESSES.read(tx, _ALIVE, since=time_of(tx) - PRESUMED_DEAD)


def daemons(tx: Tx) -> list[str]:
    return [row.id for row in alive(tx) if row.daemon]


def silent_daemons(tx: Tx) -> list[str]:
    """Daemons with no recent heartbeat that did not stop cleanly: dead, or unable to write."""
    return sorted({row.id for row in _PROCESSES.all(tx, daemon=True)} - set(daemons(tx)))


def leave(tx: Tx, id: str) -> None:
    tx.execute(delete(controllers).filter_by(id=id))


def forget(tx: Tx, *, everyone: bool) -> None:
    """Delete the controllers whose heartbeat has expired, or all of them with `everyone`.

    `everyone` is for the holder of a SQLite state's lock, which proves that all others are dead.
    """
    silent_since = time_of(tx) + (1e9 if everyone else -PRESUMED_DEAD)
    tx.execute(delete(controllers).where(controllers.c.last_beat < silent_since))


def renew_leases(
    db: Database, id: str, units: Iterable[str], held: dict[str, Lease] | None = None
) -> dict[str, Lease]:
    """Take the leases on this daemon's share of `units`, and return them by unit.

    A lease gets a new epoch when it changes daemon. Shares are set by rendezvous hashing, so when a
    daemon starts or stops, only its own share is reassigned.

    `held` remembers the daemon's leases from call to call. Others can only take leases away, so
    while their number is the same, they need not be read again.
    """
    held = {} if held is None else held
    with db.read() as tx:
        among = {id, *daemons(tx)}
        if not held or tx.scalar(_COUNT, {"me": id}) != len(held):
            held.clear()
            held |= {lease.unit: lease for lease in _LEASES.all(tx, controller=id)}
    taken = held
    mine = _share(id, frozenset(among), tuple(units))
    if new := [unit for unit in mine if unit not in held]:
        # The write may commit even if it seems to fail.
        taken = dict(held)
        held.clear()
        with db.write() as tx:
            epochs = {lease.unit: lease.epoch for lease in _LEASES.all(tx)}
            taken |= {unit: Lease(unit, id, epochs.get(unit, 0) + 1) for unit in new}
            tx.execute(_RELEASE, [{"unit": unit} for unit in new])
            tx.execute(_TAKE, [taken[unit]._asdict() for unit in new])
    return {unit: taken[unit] for unit in mine}


@lru_cache(maxsize=4)
def _share(id: str, among: frozenset[str], units: tuple[str, ...]) -> list[str]:
    return [unit for unit in units if len(among) == 1 or _assigned_daemon(unit, among) == id]


def _assigned_daemon(unit: str, daemons: Iterable[str]) -> str:
    return max(daemons, key=lambda daemon: sha256(f"{daemon} {unit}"))


def lease_of(tx: Tx, unit: str) -> Lease | None:
    return _LEASES.find(tx, unit=unit)
