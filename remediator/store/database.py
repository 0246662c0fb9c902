"""The database connection and its transactions.

Only one transaction writes at a time, so what it reads is still true when it commits.
"""

import json
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from typing import Any, TypeVar

from sqlalchemy import URL, Connection, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from remediator.config.settings import Settings
from remediator.model.base import Model
from remediator.model.errors import UserError
from remediator.model.secret_stores import SecretUnavailable
from remediator.store.group_commit import GroupCommit
from remediator.store.keys import Signer

T = TypeVar("T")
Tx = Connection
StoreError = DBAPIError

# Named here so that a command on an up-to-date database need not import Alembic.
REVISION = "7"
_WRITERS_LOCK = 0x52454D45
MOST_WRITERS = 4
"""How many of a process's connections may queue for PostgreSQL's writers' lock."""
WRITERS_WAIT = 30
"""Seconds that a write waits for SQLite's lock. It waits twice as long for its turn to try."""
SQLITE_FILE = "remediator.sqlite"
UPGRADE_LOCK = "upgrade.lock"
CHANNEL = "remediator"
"""The PostgreSQL NOTIFY channel for commits that called `mark_news` or `mark_work`."""
# A server that vanishes closes no connection, and TCP alone would wait for minutes or hours.
# These are libpq parameters, and the database URL may override them.
_TIMEOUTS = {
    "connect_timeout": "5",
    "keepalives_idle": "4",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "10000",
}


def new_id(letter: str) -> str:
    """A random id. A run's id names receipts on nodes, so it must not clash with another site's."""
    return f"{letter}-{token_hex(5)}"


@dataclass
class Sources:
    """The signer, clock, ids and folder that transactions use. A simulation supplies its own."""

    signer: Signer
    clock: Callable[[], float] = time.time
    new_id: Callable[[str], str] = new_id
    folder: Path | None = None
    """Where pauses are saved while the database cannot be written."""


class Unusable(UserError):
    """The database cannot be opened, read or written."""


class Database:
    def __init__(self, settings: Settings) -> None:
        """Opens nothing. Use `store.connect.connect` to get a database that is ready to use."""
        self.folder = settings.state
        self.url = _url(settings)
        self.name = self.url.set(query={}).render_as_string()
        """The URL for use in messages, without the password or the query, which may hold one."""
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        # Within one process a lock is handed over at once, whereas SQLite would sleep and retry.
        self._writers = threading.Lock() if self.is_sqlite else threading.Semaphore(MOST_WRITERS)
        self._group = GroupCommit()
        self._news = threading.Condition()
        self.work = threading.Event()
        """Set when a commit has made a run or a call due."""
        self.sources = Sources(Signer(self.folder), folder=self.folder)
        self._fence: Callable[[Tx], None] | None = None
        timeouts = {name: x for name, x in _TIMEOUTS.items() if name not in self.url.query}
        self.engine = create_engine(
            self.url,
            hide_parameters=True,
            execution_options={"sources": self.sources},
            json_serializer=to_json,
            pool_size=10,
            # So that SQLite mostly uses one connection, whose cache of pages stays valid.
            pool_use_lifo=True,
            max_overflow=-1,
            pool_pre_ping=not self.is_sqlite,
            connect_args={"timeout": WRITERS_WAIT} if self.is_sqlite else timeouts,
        )
        event.listen(self.engine, "connect", _set_up_sqlite if self.is_sqlite else _set_up_postgres)

    @contextmanager
    def read(self) -> Iterator[Tx]:
        with self.engine.connect() as tx:
            yield tx

    def write_in_group(self, work: Callable[[Tx], T]) -> T:
        """For a small write that thousands of threads make. `work` must be safe to repeat."""
        return self._group.run(self._unfenced_write, self._fence or (lambda _: None), work)

    @contextmanager
    def write(self) -> Iterator[Tx]:
        with self._unfenced_write() as tx:
            if self._fence:
                self._fence(tx)
            yield tx

    @contextmanager
    def _unfenced_write(self) -> Iterator[Tx]:
        with self._transaction() as tx:
            marks = tx.info["marks"] = set()
            yield tx
        for mark in sorted(marks):
            self.announce(mark)

    @contextmanager
    def _transaction(self) -> Iterator[Tx]:
        with self._turn_to_write(), self.engine.begin() as tx:
            if self.is_sqlite:
                tx.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                tx.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})")
            yield tx
            for mark in () if self.is_sqlite else tx.info["marks"]:
                tx.exec_driver_sql(f"NOTIFY {CHANNEL}, '{mark}'")

    @contextmanager
    def _turn_to_write(self) -> Iterator[None]:
        if not self._writers.acquire(timeout=2 * WRITERS_WAIT):
            raise OperationalError(None, None, TimeoutError("other writes have not ended in time"))
        try:
            yield
        finally:
            self._writers.release()

    def now(self) -> float:
        return self.sources.clock()

    def announce(self, mark: str) -> None:
        """Wake the threads that wait for `mark`, which is `work` or `news`."""
        if mark == "work":
            self.work.set()
        else:
            self.wake()

    def fenced(self, fence: Callable[[Tx], None]) -> "Database":
        """A view of this database that calls `fence` before each write. It raises to refuse one."""
        view = copy(self)
        view._fence = fence
        return view

    def wait(self, seconds: float) -> None:
        """Sleep for `seconds`, or until a commit that called `mark_news` or a call to `wake`."""
        with self._news:
            self._news.wait(seconds)

    def wake(self) -> None:
        with self._news:
            self._news.notify_all()

    def close(self) -> None:
        self.engine.dispose()


def revision_of(tx: Tx) -> str:
    """The schema's revision, or "0" for a database with no tables."""
    known = inspect(tx).has_table("alembic_version")
    return str(tx.scalar(text("SELECT version_num FROM alembic_version"))) if known else "0"


def stage_of_move(tx: Tx) -> str | None:
    """How far a SQLite state's move to PostgreSQL has got: `moving`, `moved` or None."""
    marks = "SELECT min(name) FROM sqlite_master WHERE name IN ('moved', 'moving')"
    stage: str | None = tx.scalar(text(marks))
    return stage


def mark_news(tx: Tx) -> None:
    """When `tx` commits, wake the threads that are in `Database.wait`."""
    tx.info["marks"].add("news")


def mark_work(tx: Tx) -> None:
    """When `tx` commits, wake the engine."""
    tx.info["marks"].add("work")


def _sources(tx: Tx) -> Sources:
    sources: Sources = tx.get_execution_options()["sources"]
    return sources


def signer_of(tx: Tx) -> Signer:
    return _sources(tx).signer


def folder_of(tx: Tx) -> Path | None:
    return _sources(tx).folder


def time_of(tx: Tx) -> float:
    return _sources(tx).clock()


def id_from(tx: Tx, letter: str) -> str:
    return _sources(tx).new_id(letter)


def to_json(value: Any) -> str:
    return json.dumps(value, default=Model.as_stored)


def create_private(path: Path) -> None:
    # Closing a file that SQLite has open would drop this process's locks on it.
    if not path.exists():
        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))


def _url(settings: Settings) -> URL:
    if settings.database is None:
        return URL.create("sqlite", database=str(settings.state / SQLITE_FILE))
    try:
        url = _with_hosts(settings.database.reveal())
        if url.get_backend_name() in ("postgresql", "postgres"):
            hosts = url.normalized_query.get("host", ())
            # Without this, libpq takes the first server that answers, even a standby.
            primary = {"target_session_attrs": "read-write"} if "," in ",".join(hosts) else {}
            return url.set(drivername="postgresql+psycopg", query={**primary, **url.query})
    except (ArgumentError, ValueError):
        pass
    except SecretUnavailable as error:
        # As for a database that is down, so that `pause` still saves its pause on this machine.
        raise Unusable(f"Cannot open the database: {error}.") from None
    raise UserError("`database` must read postgresql://USER:PASSWORD@HOST/NAME.")


def _with_hosts(written: str) -> URL:
    """libpq reads `@db1:5432,db2:5432/`, but SQLAlchemy takes several hosts only in the query."""
    parts = re.fullmatch(r"(\w+://(?:[^:/]*(?::[^@]*)?@)?+)([^/?]*,[^/?]*)(.*)", written)
    if not parts:
        return make_url(written)
    servers = [make_url(f"postgresql://{server}") for server in parts[2].split(",")]
    hosts = ",".join(server.host or "" for server in servers)
    ports = ",".join(str(server.port or 5432) for server in servers)
    return make_url(parts[1] + parts[3]).update_query_dict({"host": hosts, "port": ports})


def _set_up_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # `write` begins transactions itself.
    connection.execute("PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=FULL")


def _set_up_postgres(connection: Any, _: object) -> None:
    # Without this, a controller frozen in mid-transaction would block all the others.
    connection.execute("SET idle_in_transaction_session_timeout = '10s'")
    # A database trigger refuses heartbeats from older versions, by this setting.
    connection.execute(f"SET remediator.revision = '{REVISION}'")
    connection.commit()
