"""A site in a temporary folder, its daemon as a user starts it, and what a process costs."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import quantiles
from typing import Any, TypeVar

import psutil
import yaml
from sqlalchemy import select

from remediator.config.load import load_site
from remediator.lab.winrm.endpoint import Endpoint
from remediator.store import controllers, facts, incidents, runs, tables
from remediator.store.connect import connect

T = TypeVar("T")

SOURCE, EVENT_ID = "Bench", 1031
ON_EVENT = {
    "name": "on-event",
    "trigger": {"event": {"log": "Application", "source": SOURCE, "id": EVENT_ID}},
    "per": "{{ event.params[0] }}",
    "steps": [{"action": "powershell", "with": {"script": "1"}, "risk": "low"}],
}
"""Each event opens an incident, whose key is the event's parameter: the time of its writing."""


def until(condition: Callable[[], T | None], patience: float = 120, every: float = 0.1) -> T:
    deadline = time.monotonic() + patience
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {patience} s.")
        time.sleep(every)
    return value


@contextmanager
def started(command: Sequence[Any], **options: Any) -> Iterator[psutil.Popen]:
    """The process and its children are killed at the end."""
    with psutil.Popen(command, **{"stdin": subprocess.DEVNULL} | options) as process:
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                for each in [process, *process.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()


def cpu_seconds(process: psutil.Process) -> float:
    used = process.cpu_times()
    return used.user + used.system


def resident_mib(process: psutil.Process) -> float:
    return process.memory_info().rss / 2**20


def p95(values: Sequence[float]) -> float:
    return quantiles(values, n=20, method="inclusive")[-1]


def inventory_of(endpoint: Endpoint) -> dict[str, Any]:
    logon = {"username": endpoint.username, "password": endpoint.password, "auth": "ntlm"}
    return {
        "nodes": {"NODE": {"address": "127.0.0.1", "port": endpoint.port, "ssl": False} | logon}
    }


class Rig:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = folder / "remediator.yaml"
        self.stalls = folder / "stalls"
        self.db = connect(load_site(self.config).settings)

    def command(self, *arguments: str) -> list[Any]:
        return [sys.executable, "-m", "remediator", *arguments, "--config", self.config]

    @contextmanager
    def daemon(self, *, noting_stalls: bool = False) -> Iterator[psutil.Popen]:
        log, command = self.folder / "daemon.log", self.command("daemon")
        if noting_stalls:
            command[2:3] = ["benchmarks.stalls", self.stalls]
        with log.open("a") as file, started(command, stderr=file) as process:
            try:
                yield process
            except Exception:
                print(log.read_text()[-3000:], file=sys.stderr)
                raise

    def started_at(self) -> float:
        """Waits until a daemon has loaded the site and begun its work."""

        def begun() -> bool:
            with self.db.read() as tx:
                return bool(controllers.daemons(tx))

        until(begun)
        return time.time()

    def nodes_of(self, daemon: psutil.Popen) -> list[str]:
        with self.db.read() as tx:
            leases = tx.execute(select(tables.leases)).all()
        return [x.unit for x in leases if x.unit and x.controller.split("-")[-2] == str(daemon.pid)]

    def applied(self, since: float) -> int:
        """How many changes have been made since then."""
        operations = tables.operations.c
        with self.db.read() as tx:
            results = tx.scalars(select(operations.result).where(operations.sent_at >= since))
            return sum(bool(result) and result["status"] == "applied" for result in results)

    def heard(self, since: float = 0) -> int:
        """How many nodes have answered since then."""
        with self.db.read() as tx:
            return sum((x.last_heard or 0) > since for x in facts.node_health(tx).values())

    def is_quiet(self) -> bool:
        with self.db.read() as tx:
            return not runs.live(tx)

    def delays(self, since: float, count: int) -> list[float]:
        """Waits for ON_EVENT's incidents, and gives the milliseconds from each event's writing."""

        def all_open() -> list[float] | None:
            with self.db.read() as tx:
                found = [x for x in incidents.open_since(tx, since) if float(x.key) >= since]
            delays = [1000 * (each.opened_at - float(each.key)) for each in found]
            return delays if len(delays) == count else None

        return until(all_open, every=0.5)


@contextmanager
def rig(inventory: dict[str, Any], *playbooks: dict[str, Any], **settings: Any) -> Iterator[Rig]:
    """Every durable part is on. Only the guards against a run of incidents are eased."""
    many = 10**6
    often = {"max": many, "per": "1s"}
    guards = {
        "breaker": {"min": many},
        "recurrence": often,
        "open_keys": many,
        "across_keys": often,
    }
    files = {
        "remediator.yaml": {"policy": {"mode": "act"}, "guards": guards} | settings,
        "inventory/nodes.yaml": inventory,
        **{f"playbooks/{playbook['name']}.yaml": playbook for playbook in playbooks},
    }
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(yaml.safe_dump(content), "utf-8")
        made = Rig(Path(folder))
        try:
            yield made
        finally:
            made.db.close()
