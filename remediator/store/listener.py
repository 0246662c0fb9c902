"""On PostgreSQL, hears of other processes' commits at once, by LISTEN and NOTIFY."""

import threading
from contextlib import ExitStack, suppress

from remediator.store.database import CHANNEL, Database, StoreError

_AFTER_TROUBLE = 2.0


def listen(db: Database, stopping: threading.Event) -> None:
    """Returns once `stopping` is set. What is announced while it is cut off is found by polling."""
    import psycopg

    while not stopping.is_set():
        with suppress(StoreError, psycopg.Error), ExitStack() as stack:
            pooled = db.engine.raw_connection()
            # Closing it would try a rollback, and log a traceback if the connection was lost.
            stack.callback(pooled.invalidate)
            connection = pooled.driver_connection
            assert connection
            connection.autocommit = True
            connection.execute(f"LISTEN {CHANNEL}")
            while not stopping.is_set():
                for announced in connection.notifies(timeout=0.5):
                    db.announce(announced.payload)
        stopping.wait(_AFTER_TROUBLE)
