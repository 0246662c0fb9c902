"""Two daemons on PostgreSQL share many light nodes, and one of the daemons is then killed.

`python -m benchmarks.controllers --nodes 10000` tries another number of nodes.
"""

import argparse
import time
from collections.abc import Iterator

import psutil

from benchmarks import Figures
from benchmarks.__main__ import row
from benchmarks.fleet import Watched, watched
from benchmarks.rig import until
from remediator.store import facts
from tests.postgres import postgres_server

NODES, SECONDS = 6000, 60


def busy(fleet: Watched) -> Figures:
    psutil.cpu_percent()
    figures = fleet.busy(fleet.label, SECONDS, range(fleet.nodes.count))
    return figures | {f"{fleet.label}: the whole machine's CPU": ([psutil.cpu_percent()], "%")}


def kill_one(fleet: Watched) -> Figures:
    (killed := fleet.daemons.pop()).kill()
    since = time.time()
    orphans = fleet.site.nodes_of(killed)
    waits: dict[str, float] = {}

    def all_heard() -> bool:
        with fleet.site.db.read() as tx:
            health = facts.node_health(tx)
        for name in orphans:
            if (heard := health[name].last_heard or 0) > since + 1:
                waits.setdefault(name, heard - since)
        return len(waits) == len(orphans)

    until(all_heard, patience=900, every=3)
    return {
        "Until a node of the killed daemon is heard again": (list(waits.values()), "s"),
        "The survivor's longest stall meanwhile": fleet.stall(since),
    }


def stages(nodes: int) -> Iterator[Figures]:
    with postgres_server() as server, watched(nodes, 2, database=server.new_database()) as fleet:
        fleet.label += " on two daemons"
        yield fleet.start()
        yield busy(fleet)
        yield kill_one(fleet)
        fleet.label = f"{nodes:,} nodes on the survivor"
        yield busy(fleet)


def measure() -> Figures:
    return {label: figure for stage in stages(NODES) for label, figure in stage.items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.controllers")
    parser.add_argument("--nodes", type=int, default=NODES, help="how many the two daemons share")
    for stage in stages(parser.parse_args().nodes):
        for label, figure in stage.items():
            print(row(label, *figure), flush=True)


if __name__ == "__main__":
    main()
