"""Finds how far back the stored history is whole."""

from contextlib import suppress
from datetime import datetime

from sqlalchemy import exists, select

from remediator.store.database import Tx
from remediator.store.tables import audit, runs

_FIRST = select(audit.c.at).order_by(audit.c.seq).limit(1)
_LAST_PRUNED = (
    select(audit.c.at)
    .where(audit.c.kind == "run.ended", ~exists().where(runs.c.id == audit.c.run))
    .order_by(audit.c.seq.desc())
    .limit(1)
)


def whole_since(tx: Tx) -> float | None:
    """The time from which no run or audit record has been pruned. None if nothing is stored.

    This goes by what is stored, because `retention` may have been shorter than it is now.
    """
    times = []
    for query in (_FIRST, _LAST_PRUNED):
        # A damaged record is skipped here. `audit verify` reports it.
        with suppress(ValueError):
            times.append(datetime.fromisoformat(tx.scalar(query) or "").timestamp())
    return max(times, default=None)
