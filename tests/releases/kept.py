"""Unpacks a state that make_phases.py kept."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing, suppress
from types import SimpleNamespace

import psycopg

from tests.harness import TestSite, free_port, node_entry
from tests.releases.make_phases import KEPT


class Kept:
    def __init__(self, folder, url=None):
        packed = KEPT / f"{'postgresql' if url else 'sqlite'}.json.gz"
        kept = json.loads(gzip.decompress(packed.read_bytes()))
        self.url, self.state, self.spool = url, folder / "state", folder / "spool"
        self._groups = kept["groups"]
        for name in ("playbooks", "actions"):
            shutil.copytree(KEPT / name, folder / name)
        self.site = TestSite(folder, {}, **kept["settings"], **({"database": url} if url else {}))
        self.connect(SimpleNamespace(username="nobody", password="unused", port=free_port()))
        self.state.mkdir(mode=0o700)
        for name, text in kept["spool"].items():
            self.site.write(f"spool/{name}", text)
        for name, script in kept["databases"].items():
            if url:
                self.sql(script)
                continue
            with closing(sqlite3.connect(self.state / f"{name}.sqlite")) as connection:
                connection.executescript(script)
                connection.execute("PRAGMA journal_mode=WAL")
        self.sql("UPDATE controllers SET last_beat = 0")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(KeyError):
            vars(self.site)["db"].close()

    def connect(self, endpoint):
        nodes = {x: node_entry(endpoint, self.spool, groups=y) for x, y in self._groups.items()}
        self.site.write("inventory/nodes.yaml", {"nodes": nodes})

    def sql(self, statement, file="remediator.sqlite"):
        """Runs it without the product, and so without an upgrade."""
        opened = psycopg.connect(self.url) if self.url else sqlite3.connect(self.state / file)
        with closing(opened) as connection:
            cursor = connection.execute(statement)
            rows = cursor.fetchall() if cursor.description else None
            connection.commit()
        return rows

    def lose_progress(self, where="true"):
        table = f"{'dbos.' if self.url else ''}operation_outputs"
        self.sql(f"DELETE FROM {table} WHERE {where}", "workflows.sqlite")

    @property
    def revision(self):
        return self.sql("SELECT version_num FROM alembic_version")[0][0]

    def backups(self):
        if not self.url:
            return [str(path) for path in self.state.glob("before_upgrade_*")]
        names = self.sql("SELECT nspname FROM pg_namespace WHERE nspname ~ '^before_upgrade'")
        return [name for (name,) in names if not name.endswith("_dbos")]

    def run_of(self, case):
        return min(self.site.rows("runs", playbook=case), key=lambda run: run.started_at)

    def marks(self):
        """By case, how often the node has made a change."""
        return {path.stem: len(path.read_text().split()) for path in self.spool.glob("*.marks")}
