"""The real tables and SQL, on SQLite in memory."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path
from typing import TypeVar

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import create_engine

from remediator.store.database import Database, Sources, Tx, to_json
from remediator.store.keys import Signer
from remediator.store.tables import metadata

T = TypeVar("T")


class _FixedSigner(Signer):
    @cached_property
    def _key(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(bytes(32))


SIGNER = _FixedSigner(Path())


@cache
def connection() -> Tx:
    engine = create_engine("sqlite://", isolation_level="AUTOCOMMIT", json_serializer=to_json)
    tx = engine.connect()
    metadata.create_all(tx)
    return tx


@cache
def sqlite() -> sqlite3.Connection:
    driver = connection().connection.driver_connection
    assert isinstance(driver, sqlite3.Connection)
    return driver


def empty() -> None:
    """Deletes all rows. A process reuses one database, because compiling its statements is slow."""
    sqlite().executescript("".join(f"DELETE FROM {table};" for table in metadata.tables))


class MemoryDatabase(Database):
    """One simulated controller's view of the shared database, with that controller's clock."""

    is_sqlite = False
    """As on PostgreSQL, several controllers may share the database, and there are no lock files."""

    def __init__(
        self,
        clock: Callable[[], float],
        new_id: Callable[[str], str],
        announce: Callable[[str], None],
    ) -> None:
        self.sources = Sources(SIGNER, clock, new_id)
        self._announce, self._fence = announce, None

    def announce(self, mark: str) -> None:
        self._announce(mark)

    def write_in_group(self, work: Callable[[Tx], T]) -> T:
        """A simulation has one thread, so each write is a group of its own."""
        with self.write() as tx:
            return work(tx)

    @contextmanager
    def read(self) -> Iterator[Tx]:
        yield connection().execution_options(sources=self.sources)

    @contextmanager
    def _transaction(self) -> Iterator[Tx]:
        sqlite().execute("BEGIN")
        with sqlite():
            yield connection().execution_options(sources=self.sources)
