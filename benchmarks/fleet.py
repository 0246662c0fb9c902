"""One daemon watching 10, 100 and 1,000 light nodes."""

import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import psutil

from benchmarks import Figures, stalls
from benchmarks.rig import ON_EVENT, Rig, cpu_seconds, p95, resident_mib, rig, started, until

SIZES = (10, 100, 1000)
IDLE = 60
"""A whole round of every watch and probe."""
EVENTS_A_SECOND = 2
IN_ONE_PROCESS = 5000

ON_PROBE = {
    "name": "on-probe",
    "trigger": {"probe": "disk.free_percent", "below": 5},
    "steps": ON_EVENT["steps"],
}


class LightNodes:
    def __init__(self, count: int, processes: list[psutil.Popen]) -> None:
        self.count, self.processes = count, processes
        self.inventory = {"nodes": {}}
        for process in processes:
            part = json.loads(process.stdout.readline())
            self.inventory["nodes"] |= {x: part["defaults"] | y for x, y in part["nodes"].items()}

    def order(self, order: str, number: int) -> None:
        print(order, number, file=self.processes[number // IN_ONE_PROCESS].stdin, flush=True)


@contextmanager
def light_nodes(count: int) -> Iterator[LightNodes]:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        processes = []
        for first in range(0, count, IN_ONE_PROCESS):
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            numbers = map(str, (first, min(first + IN_ONE_PROCESS, count)))
            command = [sys.executable, "-m", "benchmarks.light_nodes", *numbers, folder]
            processes.append(stack.enter_context(started(command, **pipes)))
        yield LightNodes(count, processes)


class Watched:
    def __init__(self, nodes: LightNodes, site: Rig, daemons: list[psutil.Popen]) -> None:
        self.nodes, self.site, self.daemons = nodes, site, daemons
        self.label = f"{nodes.count:,} nodes"
        self.chance = random.Random(0)

    def cpu(self) -> float:
        return sum(map(cpu_seconds, self.daemons))

    def memory(self) -> float:
        return sum(map(resident_mib, self.daemons))

    def stall(self, since: float) -> tuple[list[float], str]:
        return [1000 * stalls.longest(self.site.stalls, since)], "ms"

    def start(self) -> Figures:
        ready = self.site.started_at()
        # Each look reads every node's row, which takes CPU from the daemon.
        every = max(self.nodes.count / 2000, 0.1)
        until(lambda: self.site.heard() == self.nodes.count, patience=900, every=every)
        starting = time.time() - self.daemons[0].create_time()
        return {
            f"{self.label}: start, until all are heard": ([starting], "s"),
            f"{self.label}: longest stall while starting": self.stall(ready),
        }

    def idle(self) -> Figures:
        since, used = time.time(), self.cpu()
        time.sleep(IDLE)
        share = 100 * (self.cpu() - used) / IDLE
        assert self.site.heard(since - 10) == self.nodes.count, "some nodes were not being watched"
        return {
            f"{self.label}: CPU when idle": ([share], "% of a core"),
            f"{self.label}: memory when idle": ([self.memory()], "MiB"),
        }

    def busy(self, label: str, seconds: int, among: Sequence[int]) -> Figures:
        """Events on nodes chosen at random, each of which is fixed."""
        count = seconds * EVENTS_A_SECOND
        since, used, memory = time.time(), self.cpu(), 0.0
        for _ in range(count):
            self.nodes.order("event", self.chance.choice(among))
            time.sleep(1 / EVENTS_A_SECOND)
            memory = max(memory, self.memory())
        share = 100 * (self.cpu() - used) / (time.time() - since)
        stall, delays = self.stall(since), self.site.delays(since, count)
        until(self.site.is_quiet)
        assert self.site.applied(since) == count, "some faults were not fixed"
        return {
            f"{label}: event to incident": (delays, "ms"),
            f"{label}: event to incident, p95": ([p95(delays)], "ms"),
            f"{label}: CPU, with {EVENTS_A_SECOND} fixes a second": ([share], "% of a core"),
            f"{label}: most memory": ([memory], "MiB"),
            f"{label}: longest stall": stall,
        }


@contextmanager
def watched(count: int, daemons: int = 1, **settings: Any) -> Iterator[Watched]:
    with (
        light_nodes(count) as nodes,
        rig(nodes.inventory, ON_EVENT, ON_PROBE, **settings) as site,
        ExitStack() as stack,
    ):
        running = [stack.enter_context(site.daemon(noting_stalls=True)) for _ in range(daemons)]
        yield Watched(nodes, site, running)


def measure() -> Figures:
    figures: Figures = {}
    for count in SIZES:
        with watched(count) as fleet:
            figures |= fleet.start() | fleet.idle()
    return figures
