"""The `per` keys beyond `guards.open_keys`, each folded into one shared incident."""

from typing import NamedTuple

from sqlalchemy import bindparam, delete, func, select

from remediator.model.facts import Match
from remediator.store.database import Tx
from remediator.store.rows import Rows
from remediator.store.tables import folded


class Folded(NamedTuple):
    incident: str
    matched_at: float


_ROWS = Rows(folded, Folded)
_REMOVE = delete(folded).where(*(column == bindparam(column.name) for column in folded.primary_key))


def _about(match: Match) -> dict[str, str]:
    return {"playbook": match.playbook, "target": match.target, "key": match.key}


def find(tx: Tx, match: Match) -> Folded | None:
    return _ROWS.find(tx, **_about(match))


def put(tx: Tx, match: Match, incident: str) -> None:
    tx.execute(_REMOVE, _about(match))
    _ROWS.add(tx, **_about(match), incident=incident, matched_at=match.at)


def count(tx: Tx, incident: str) -> int:
    return tx.scalar(select(func.count()).where(folded.c.incident == incident)) or 0
