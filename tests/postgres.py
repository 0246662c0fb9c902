"""A real PostgreSQL server on loopback, alone or with a synchronous standby."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest

from tests.harness import until


class Postgres:
    def __init__(self, programs, folder, password=None):
        self._programs, self._folder = programs, folder
        # It refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        self.password = password or secrets.token_hex(12)
        if self._user:
            shutil.chown(folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._client = ("-h", "127.0.0.1", "-p", str(self.port), "-U", "remediator")

    def create(self):
        (self._folder / "password").write_text(self.password)
        logon = ("-U", "remediator", "--pwfile", "password", "-A", "scram-sha-256")
        self._run("initdb", "-D", "data", "-E", "UTF8", "--no-sync", *logon)

    def follow(self, primary):
        """Become its standby, from a fresh copy."""
        shutil.rmtree(self._folder / "data", ignore_errors=True)
        self._run("pg_basebackup", *primary._client, "-D", "data", "-R", "-c", "fast", "--no-sync")
        self.start()

    def promote(self):
        self._run("pg_ctl", "-D", "data", "-w", "promote")

    def ask(self, query):
        """The first column of the answer."""
        logon = {"user": "remediator", "password": self.password, "dbname": "postgres"}
        with psycopg.connect(host="127.0.0.1", port=self.port, autocommit=True, **logon) as server:
            answer = server.execute(query)
            return [row[0] for row in answer] if answer.description else []

    def _run(self, program, *arguments):
        subprocess.run(
            [self._programs / program, *arguments],
            cwd=self._folder,
            user=self._user,
            env=os.environ | {"PGPASSWORD": self.password},
            stdout=subprocess.DEVNULL,
            check=True,
        )

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c max_connections=300"
        options += " -c restart_after_crash=off"
        self._run("pg_ctl", "-D", "data", "-l", "log", "-w", "-o", options, "start")

    @property
    def is_running(self):
        return (self._folder / "data" / "postmaster.pid").exists()

    def stop(self):
        """As in a crash."""
        if self.is_running:
            self._run("pg_ctl", "-D", "data", "-m", "immediate", "stop")

    def new_database(self):
        name = f"site_{secrets.token_hex(4)}"
        self._run("createdb", *self._client, name)
        return f"postgresql://remediator:{self.password}@127.0.0.1:{self.port}/{name}"


class Pair:
    """A primary and its synchronous standby, which change places at each failover."""

    def __init__(self, primary, standby):
        self.primary, self.standby = primary, standby
        # The standby comes first, so that a client which takes any server is found out.
        self._hosts = f"127.0.0.1:{standby.port},127.0.0.1:{primary.port}"
        primary.ask("ALTER SYSTEM SET synchronous_standby_names = '*'")
        primary.ask("SELECT pg_reload_conf()")
        self._replicate()

    def _replicate(self):
        self.standby.follow(self.primary)
        in_step = "SELECT pid FROM pg_stat_replication WHERE sync_state = 'sync'"
        [self._sender] = until(lambda: self.primary.ask(in_step))
        [self._receiver] = self.standby.ask("SELECT pid FROM pg_stat_wal_receiver")

    def new_database(self):
        return self.primary.new_database().replace(f"127.0.0.1:{self.primary.port}", self._hosts)

    def stall(self, *, arrives):
        """From now on no commit is answered. `arrives` is whether the standby will still get it."""
        os.kill(self._receiver if arrives else self._sender, signal.SIGSTOP)

    def fail_over(self):
        """After `stall`: kill the primary in mid-commit, and rebuild it as the other's standby."""
        committing = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep'"
        try:
            until(lambda: self.primary.ask(committing))
        finally:
            # With `restart_after_crash` off, the whole server dies with any one of its processes.
            os.kill(self._sender, signal.SIGKILL)
            with suppress(ProcessLookupError):
                os.kill(self._receiver, signal.SIGCONT)
        until(lambda: not self.primary.is_running)
        self.standby.promote()
        self.primary, self.standby = self.standby, self.primary
        self._replicate()


@contextmanager
def _unstarted(password=None):
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=0
    )
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(Path(found).resolve().parent, Path(folder), password)
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def postgres_server():
    with _unstarted() as server:
        server.create()
        server.start()
        yield server


@contextmanager
def postgres_pair():
    with postgres_server() as primary, _unstarted(primary.password) as standby:
        yield Pair(primary, standby)
