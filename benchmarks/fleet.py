"""One daemon watching 10 and 100 light nodes."""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil

from benchmarks import Figures
from benchmarks.rig import ON_EVENT, Rig, cpu_seconds, p95, resident_mib, rig, started, until

SMALL = (10, 100)
SETTLE = 65
"""Until the sessions that are kept warm for fixes are open."""
IDLE = 60
"""A whole round of every probe, and of keeping sessions warm."""
EVENTS_A_SECOND = 2

ON_PROBE = {
    "name": "on-probe",
    "trigger": {"probe": "disk.free_percent", "below": 5},
    "steps": ON_EVENT["steps"],
}


class Watched:
    def __init__(self, count: int, nodes: psutil.Popen, site: Rig, daemon: psutil.Popen) -> None:
        self.count, self.nodes, self.site, self.daemon = count, nodes, site, daemon
        self.label = f"{count:,} nodes"
        self._chance = random.Random(0)

    def order(self, order: str, number: int) -> None:
        print(order, number, file=self.nodes.stdin, flush=True)

    def idle(self) -> Figures:
        until(lambda: self.site.heard() == self.count, patience=400, every=1)
        starting = time.time() - self.daemon.create_time()
        time.sleep(SETTLE)
        since, used = time.time(), cpu_seconds(self.daemon)
        time.sleep(IDLE)
        share = 100 * (cpu_seconds(self.daemon) - used) / IDLE
        assert self.site.heard(since - SETTLE) == self.count, "some nodes were not being watched"
        return {
            f"{self.label}: start, until all are heard": ([starting], "s"),
            f"{self.label}: CPU when idle": ([share], "% of a core"),
            f"{self.label}: memory when idle": ([resident_mib(self.daemon)], "MiB"),
        }

    def busy(self, label: str, seconds: int, among: range) -> Figures:
        """Events on nodes chosen at random, each of which is fixed."""
        count = seconds * EVENTS_A_SECOND
        since, used, memory = time.time(), cpu_seconds(self.daemon), 0.0
        for _ in range(count):
            self.order("event", self._chance.choice(among))
            time.sleep(1 / EVENTS_A_SECOND)
            memory = max(memory, resident_mib(self.daemon))
        share = 100 * (cpu_seconds(self.daemon) - used) / (time.time() - since)
        delays = self.site.delays(since, count)
        return {
            f"{label}: event to incident": (delays, "ms"),
            f"{label}: event to incident, p95": ([p95(delays)], "ms"),
            f"{label}: CPU, with {EVENTS_A_SECOND} fixes a second": ([share], "% of a core"),
            f"{label}: most memory": ([memory], "MiB"),
        }


@contextmanager
def watched(count: int) -> Iterator[Watched]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-m", "benchmarks.light_nodes", str(count)]
    with (
        tempfile.TemporaryDirectory() as folder,
        started([*command, folder], **pipes) as nodes,
        rig(json.loads(nodes.stdout.readline()), ON_EVENT, ON_PROBE) as site,
        site.daemon() as daemon,
    ):
        yield Watched(count, nodes, site, daemon)


def measure() -> Figures:
    figures: Figures = {}
    for count in SMALL:
        with watched(count) as fleet:
            figures |= fleet.idle()
    return figures
