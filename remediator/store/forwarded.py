"""How much of the audit log has been sent to each syslog receiver."""

from typing import Any

from sqlalchemy import Row, select

from remediator.store.database import Tx
from remediator.store.tables import forwarded


def place_of(tx: Tx, receiver: str) -> Row[Any] | None:
    return tx.execute(select(forwarded).filter_by(receiver=receiver)).first()


def sent_so_far(tx: Tx, receiver: str) -> int:
    place = place_of(tx, receiver)
    return int(place.seq) if place else 0
