"""On PostgreSQL, learns of other processes' commits at once, through LISTEN and NOTIFY."""

import threading
from contextlib import ExitStack

from remediator.common.background import Job, Supervisor
from remediator.model.errors import UserError
from remediator.store.database import CHANNEL, Database


def start(db: Database, supervisor: Supervisor, stopping: threading.Event) -> None:
    """Listen until `stopping` is set. Polling finds whatever is missed while disconnected."""
    import psycopg

    def listen() -> None:
        try:
            with ExitStack() as stack:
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
        except psycopg.Error as error:
            raise UserError(str(error)) from None

    Job(supervisor, "Listening to PostgreSQL", listen, stopping=stopping, lasting=True).start()
