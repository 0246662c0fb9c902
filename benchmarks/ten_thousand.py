"""Two daemons on PostgreSQL watching 10,000 light nodes, of which one daemon is then killed."""

import time

import psutil

from benchmarks import Figures
from benchmarks.fleet import watched
from benchmarks.rig import until
from remediator.store import facts
from tests.postgres import postgres_server

NODES, SECONDS = 10_000, 120


def measure() -> Figures:
    with postgres_server() as server, watched(NODES, 2, database=server.new_database()) as fleet:
        fleet.label += " on two daemons"
        figures = fleet.start() | fleet.idle()
        psutil.cpu_percent()
        figures |= fleet.busy(fleet.label, SECONDS, range(NODES))
        figures[f"{fleet.label}: the whole machine's CPU"] = ([psutil.cpu_percent()], "%")

        (killed := fleet.daemons.pop()).kill()
        since = time.time()
        orphans = fleet.site.nodes_of(killed)

        def all_heard() -> list[float] | None:
            with fleet.site.db.read() as tx:
                health = facts.node_health(tx)
            for name in orphans:
                if (heard := health[name].last_heard or 0) > since + 1:
                    waits.setdefault(name, heard - since)
            return list(waits.values()) if len(waits) == len(orphans) else None

        waits: dict[str, float] = {}
        label = "Until a killed daemon's nodes are heard again"
        figures[label] = (until(all_heard, patience=900, every=2), "s")
        figures["The survivor's longest stall meanwhile"] = fleet.stall(since)
        fleet.label = f"{NODES:,} nodes on the survivor"
        return figures | fleet.busy(fleet.label, SECONDS, range(NODES))
