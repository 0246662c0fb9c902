"""One node in real PowerShell: what an idle watch costs it, and how soon an incident opens."""

import random
import time

import psutil

from benchmarks import Figures
from benchmarks.rig import EVENT_ID, ON_EVENT, SOURCE, cpu_seconds, p95, resident_mib, rig, until
from remediator.lab.world import Lab
from remediator.watch.watcher import WAIT, WAITS_PER_CALL

EVENTS = 40
IDLE = WAIT * WAITS_PER_CALL


def measure() -> Figures:
    chance = random.Random(0)
    with (
        Lab("windows") as lab,
        rig(lab.inventory(), ON_EVENT, policy={"mode": "observe"}) as site,
        site.daemon(),
    ):
        (server,) = lab.servers.values()
        assert server.endpoint
        until(site.heard)
        time.sleep(2)
        (shell,) = (psutil.Process(x.process.pid) for x in server.endpoint.shells.values())
        used, asked = cpu_seconds(shell), server.endpoint.requests.total()
        time.sleep(IDLE)
        used, asked = cpu_seconds(shell) - used, server.endpoint.requests.total() - asked
        memory = resident_mib(shell)

        since = time.time()
        for _ in range(EVENTS):
            server.log_event("Application", SOURCE, EVENT_ID, params=[repr(time.time())])
            # Unevenly, so that events fall anywhere between two of the node's looks.
            time.sleep(chance.uniform(0.3, 0.7))
        delays = site.delays(since, EVENTS)
    return {
        "Event written on the node, to incident open": (delays, "ms"),
        "Event written on the node, to incident open: p95": ([p95(delays)], "ms"),
        "An idle watch, on the node: CPU": ([100 * used / IDLE], "% of a core"),
        "An idle watch, on the node: memory of its PowerShell": ([memory], "MiB"),
        "An idle watch, on the node: WinRM requests": ([60 * asked / IDLE], "a minute"),
    }
