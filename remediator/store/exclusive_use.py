"""Makes sure that no daemon or command is carrying out runs while a state is rewritten."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout
from sqlalchemy import text

from remediator.model.errors import UserError
from remediator.store.controllers import PRESUMED_DEAD
from remediator.store.database import Database, Tx

_LOCKS = {"daemon": "a daemon", "executor": "a command"}
_BEATING = text("SELECT id FROM controllers WHERE last_beat > :since ORDER BY id")
# A controller of 0.1 that is frozen has no heartbeat, but its connections through DBOS stay open.
_CONNECTED = text(
    "SELECT DISTINCT coalesce(host(client_addr), 'this host') FROM pg_stat_activity"
    " WHERE datname = current_database() AND usename = current_user"
    " AND application_name = 'dbos_transact'"
)


@contextmanager
def exclusive_use(db: Database, tx: Tx, purpose: str) -> Iterator[None]:
    """`tx` is a write transaction. `purpose` completes the error "The state cannot be ..."."""
    refusal = f"The state cannot be {purpose} while"
    with ExitStack() as stack:
        for name, who in _LOCKS.items() if db.is_sqlite else ():
            try:
                stack.enter_context(FileLock(db.folder / f"{name}.lock", 0, mode=0o600))
            except Timeout:
                raise UserError(
                    f"{refusal} {who} is using {db.folder}. Stop it, and try again."
                ) from None
        if not db.is_sqlite:
            _refuse_controllers(tx, db.now(), refusal)
        yield


def _refuse_controllers(tx: Tx, now: float, refusal: str) -> None:
    if beating := tx.scalars(_BEATING, {"since": now - PRESUMED_DEAD}).all():
        raise UserError(
            f"{refusal} these controllers are running: {', '.join(beating)}. Stop them, and try"
            f" again. One that was killed counts as running for {PRESUMED_DEAD:.0f} s."
        )
    if hosts := tx.scalars(_CONNECTED).all():
        raise UserError(
            f"{refusal} a controller of version 0.1 is still connected from {', '.join(hosts)}."
            " It has no heartbeat, so it may be frozen. End its process, and try again. If its"
            " machine is gone, end the PostgreSQL sessions named dbos_transact."
        )
