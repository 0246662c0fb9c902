"""The `Idempotency-Key` of each request that started a run. A key lasts as long as its run."""

from typing import NamedTuple

from remediator.model.errors import KeyReused
from remediator.store import runs
from remediator.store.database import Tx
from remediator.store.rows import Rows
from remediator.store.tables.access import request_keys


class RequestKey(NamedTuple):
    caller: str
    key: str
    digest: str
    """Of all that the request asks for."""


class _Row(NamedTuple):
    digest: str
    run: str


_ROWS = Rows(request_keys, _Row)


def run_of(tx: Tx, key: RequestKey | None) -> runs.Summary | None:
    """The run that this request has started already."""
    if not (key and (earlier := _ROWS.find(tx, caller=key.caller, key=key.key))):
        return None
    if earlier.digest != key.digest:
        raise KeyReused(
            f"This Idempotency-Key started {earlier.run} with a different request."
            " Use a new key for each new request."
        )
    return runs.get(tx, earlier.run)


def keep(tx: Tx, key: RequestKey | None, run: str) -> None:
    if key:
        _ROWS.add(tx, **key._asdict(), run=run)
