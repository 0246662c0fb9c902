"""Connections to PostgreSQL: finding the primary, noticing its loss, and hearing other writers."""

import ctypes
import socket
import struct
import subprocess
import sys
import threading
from contextlib import closing

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from remediator.common.background import Supervisor
from remediator.config.settings import Settings
from remediator.model.errors import UserError
from remediator.store import listener
from remediator.store.connect import connect
from remediator.store.database import StoreError, _url
from tests.harness import PATIENCE, free_port, until

MAKE_WORK = """
import sys
from remediator.common.background import Supervisor
from remediator.config.settings import Settings
from remediator.store import runs
from remediator.store.connect import connect
from remediator.store.database import Database

with connect(Settings(state=sys.argv[1], database=sys.argv[2])).write() as tx:
    runs.wake_all(tx)
"""
SO_ATTACH_FILTER = 26


@pytest.mark.parametrize(
    ("written", "added"),
    [
        ("postgresql://me:a,b@db1/site", {}),
        ("postgresql://me:a,b%40c@db1:5432,db2:5433/site", {"target_session_attrs": "read-write"}),
        ("postgres://me@db1,db2/site?target_session_attrs=primary", {"port": "5432,5432"}),
        ("postgresql://db1,[::1]:6/site?target_session_attrs=any", {"port": "5432,6"}),
        ("postgresql:///site?host=db1,db2&port=5,6", {"target_session_attrs": "read-write"}),
    ],
)
def test_a_url_means_what_it_does_to_libpq_and_asks_for_the_primary(written, added):
    url = _url(Settings(database=written))
    _, given = url.get_dialect()().create_connect_args(url)
    assert given == conninfo_to_dict(written) | added


def test_a_port_that_is_no_number_is_refused_without_showing_the_password():
    with pytest.raises(UserError, match="must read postgresql://USER:PASSWORD@"):
        _url(Settings(database="postgresql://me:secret@db1:5432,db2:x/site"))


@pytest.mark.system
def test_the_second_host_is_used_and_the_urls_own_timeout_stands(postgres, tmp_path):
    url = postgres.new_database().replace("@", f"@127.0.0.1:{free_port()},") + "?connect_timeout=9"
    with closing(connect(Settings(state=tmp_path, database=url))) as db, db.read() as tx:
        info = tx.connection.driver_connection.info
        assert (info.port, info.get_parameters()["connect_timeout"]) == (postgres.port, "9")


def go_deaf(tx):
    """Drop every packet for this connection, as if its server had lost power."""
    program = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0))  # BPF: `ret #0`
    descriptor = tx.connection.driver_connection.fileno()
    with socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as own:
        packed = struct.pack("HP", 1, ctypes.addressof(program))
        own.setsockopt(socket.SOL_SOCKET, SO_ATTACH_FILTER, packed)


@pytest.mark.system
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's socket filters")
def test_a_server_that_vanishes_is_given_up(postgres, tmp_path):
    """Both by a writer, whose data is not acknowledged, and by a listener, which sends none."""
    with closing(connect(Settings(state=tmp_path, database=postgres.new_database()))) as db:
        with db.read() as idle:
            go_deaf(idle)
            with pytest.raises(StoreError, match="timed out"), db.write() as tx:
                go_deaf(tx)
            with pytest.raises(psycopg.OperationalError, match="timed out"):
                list(idle.connection.driver_connection.notifies(timeout=PATIENCE))
            idle.invalidate()
        with db.write() as tx:
            assert tx.exec_driver_sql("SELECT 1").scalar() == 1


@pytest.mark.system
def test_a_commit_elsewhere_wakes_the_engine_also_after_a_cut(postgres, tmp_path, caplog):
    url, stopping = postgres.new_database(), threading.Event()
    listening = "SELECT pid FROM pg_stat_activity WHERE query LIKE 'LISTEN %' AND state = 'idle'"
    with closing(connect(Settings(state=tmp_path, database=url))) as db:
        listener.start(db, Supervisor(), stopping)
        try:
            ended = set()
            for _ in range(2):
                [backend] = until(lambda: set(postgres.ask(listening)) - ended)
                db.work.clear()
                subprocess.run([sys.executable, "-c", MAKE_WORK, tmp_path, url], check=True)
                assert db.work.wait(PATIENCE)
                postgres.ask(f"SELECT pg_terminate_backend({backend})")
                ended.add(backend)
        finally:
            stopping.set()
    assert "Traceback" not in caplog.text
