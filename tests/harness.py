"""A site on disk, driven through the `remediate` command and a real daemon."""

import io
import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from functools import cached_property

import pytest
import yaml

from remediator.approvals import votes
from remediator.approvals.actors import Actor
from remediator.cli import main
from remediator.config.load import load_site
from remediator.daemon.daemon import Daemon
from remediator.remote.fleet import Fleet
from remediator.store import audit, tables
from remediator.store.connect import connect

PATIENCE = 120


def until(condition, patience=PATIENCE):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + patience
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"still waiting after {patience}s")
        time.sleep(0.03)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def node_entry(endpoint, receipts, **keys):
    logon = {"username": endpoint.username, "password": endpoint.password, "auth": "ntlm"}
    place = {"address": "127.0.0.1", "port": endpoint.port, "ssl": False}
    return place | logon | {"receipt_dir": str(receipts)} | keys


class WarmFleet(Fleet):
    """The real one, whose shells outlast each daemon and end with the `with` block."""

    def close(self):
        pass

    def __exit__(self, *_):
        super().close()


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class TestSite:
    __test__ = False

    def __init__(self, folder, inventory, *playbooks, **settings):
        self.folder = folder
        self.config = folder / "remediator.yaml"
        self.settings = {}
        self.write("inventory/nodes.yaml", inventory)
        (folder / "playbooks").mkdir(exist_ok=True)
        for playbook in playbooks:
            self.add(playbook)
        self.set(**settings)

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else yaml.safe_dump(content), "utf-8")

    def add(self, playbook):
        name = (yaml.safe_load(playbook) if isinstance(playbook, str) else playbook)["name"]
        self.write(f"playbooks/{name}.yaml", playbook)

    def set(self, **settings):
        self.settings |= settings
        self.write("remediator.yaml", self.settings)

    def run(self, *arguments):
        """The command, in this process."""
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
            main([*map(str, arguments), "--config", str(self.config)])
        return Ran(ended.value.code, out.getvalue(), err.getvalue())

    @contextmanager
    def spawn(self, *arguments, **options):
        """The command, in a process of its own that is killed at the end."""
        command = [sys.executable, "-m", "remediator", *arguments, "--config", str(self.config)]
        with subprocess.Popen(command, **{"stdin": subprocess.DEVNULL} | options) as process:
            try:
                yield process
            finally:
                process.kill()

    @contextmanager
    def daemon(self, fleet=None):
        """`fleet` is a `WarmFleet`, to spare the time of opening shells."""
        daemon = Daemon(self.config, fleet)
        with daemon.in_background():
            try:
                yield daemon
            except BaseException:
                print("\n".join(f"{x['at']} {x['kind']} {x['summary']}" for x in self.records()))
                raise

    @cached_property
    def db(self):
        return connect(load_site(self.config).settings)

    def rows(self, table, **equal):
        with self.db.read() as tx:
            return tx.execute(getattr(tables, table).select().filter_by(**equal)).all()

    def records(self, kind=None, **equal):
        with self.db.read() as tx:
            return list(audit.search(tx, kind=kind, **equal))

    def record(self, kind, number=1):
        """Wait for the nth audit record of a kind."""
        return until(lambda: self.records(kind)[number - 1 :])[0]

    def notices(self):
        """Each as one text."""
        posted = [row.notice for row in sorted(self.rows("notices"))]
        return [
            "\n".join([x["title"], *x.get("lines", []), *x.get("evidence", [])]) for x in posted
        ]

    def closing_notice(self):
        """That of the run which ended last. A watcher's notices may come after it."""
        return [x for x in self.notices() if "\nDetails: remediate show" in x][-1]

    def watched(self, *nodes):
        """Wait until each node has been heard, so that an event logged now will be seen."""
        until(lambda: set(nodes) <= {row.name for row in self.rows("nodes") if row.last_heard})

    def pending(self):
        return until(lambda: self.rows("approvals", state="pending"))[0]

    def answer(self, choice, action=None):
        approval = self.pending()
        assert action in (None, approval.plan["call"]["action"])
        assert self.run(choice, approval.id).code == 0
        return approval

    def vote(self, id, *names):
        """Approve as each of these people. Returns the last reply."""
        with self.db.write() as tx:
            site = load_site(self.config)
            return [votes.cast(tx, site, id, Actor(x, "test"), "approve") for x in names][-1].text

    def outcome(self, number=1):
        """Wait for the nth run to end."""
        return self.record("run.ended", number)["detail"]["outcome"]
