"""How fast a daemon catches up on a log that filled while it was stopped, in real PowerShell.

`python -m benchmarks.backlog --events 50000` measures a smaller backlog.
"""

import argparse
import time
from dataclasses import dataclass
from typing import Any

import psutil
from sqlalchemy import func, select

from benchmarks import Figures
from benchmarks.__main__ import row
from benchmarks.rig import EVENT_ID, ON_EVENT, SOURCE, Rig, cpu_seconds, resident_mib, rig, until
from remediator.lab.server import Server
from remediator.lab.world import Lab
from remediator.store import facts, incidents, tables

EVENTS = 1_000_000
SPAN = 3000.0
"""Seconds over which the events were written. None is then too old for the detector."""
IDS = range(100, 110)
"""Enough that no id comes as often as a flood, which would not be stored."""
MESSAGE = "The request {} from the account {} to the service at {} failed. " + "See the log. " * 8


@dataclass(frozen=True)
class Case:
    label: str
    pattern: dict[str, Any]
    one_in: int
    """One event in this many is wanted."""


CASES = {
    "all": Case("all wanted", {"source": "Busy", "id": list(IDS)}, 1),
    "few": Case("1% wanted, by id", {"source": "Busy", "id": list(IDS)}, 100),
    # With no id to give the log's own query, the script must look at every record.
    "few-by-source": Case("1% wanted, by source", {"source": "Busy"}, 100),
}


def fill(server: Server, events: int, one_in: int) -> None:
    """Every event differs. The last one opens an incident."""
    began = time.time()
    for n in range(events - 1):
        source, id = ("Other", 5) if n % one_in else ("Busy", IDS[n // one_in % len(IDS)])
        data = {"Request": str(n), "Account": f"LAB\\user{n % 997}", "Address": "192.0.2.7:443"}
        ago = time.time() - began + SPAN * (1 - n / events)
        message = MESSAGE.format(*data.values())
        server.log_event("Application", source, id, message=message, data=data, ago=ago)
    server.log_event("Application", SOURCE, EVENT_ID, params=[repr(time.time())])


def reached(site: Rig) -> int:
    with site.db.read() as tx:
        return sum(int(each["record"]) for each in facts.bookmarks(tx, "EXCH01").values())


def check(site: Rig, wanted: int) -> None:
    """Each wanted event is stored once, and was given to the detector."""

    def opened() -> bool:
        with site.db.read() as tx:
            return bool(incidents.open_since(tx, 0))

    until(opened)
    table = tables.events
    with site.db.read() as tx:
        counts = select(func.count(), func.count(table.c.record.distinct()))
        stored = tuple(tx.execute(counts.where(table.c.standing == "counted")).one())
    assert stored == (wanted, wanted), f"{wanted} are wanted, but (rows, records) is {stored}."


def catch_up(case: Case, events: int, profile: str) -> Figures:
    trigger = {"event": case.pattern, "count": 10 * events, "within": "1m"}
    counting = {"name": "counting", "trigger": trigger, "steps": ON_EVENT["steps"]}
    with (
        Lab(profile) as lab,
        rig(lab.inventory(), ON_EVENT, counting, policy={"mode": "observe"}) as site,
    ):
        server = lab["EXCH01"]
        assert server.endpoint
        server.events["Application"].capacity = events + 1
        server.log_event("Application", "Other", 5, ago=SPAN)
        with site.daemon():
            start = until(lambda: reached(site))
        server.endpoint.service.end_shells()
        server.events.queries.clear()
        fill(server, events, case.one_in)

        with site.daemon() as daemon:
            # From the first answer, so that the start of the daemon and of PowerShell is left out.
            until(lambda: server.events.queries or reached(site) > start, every=0.005)
            (shell,) = (psutil.Process(x.process.pid) for x in server.endpoint.shells.values())
            processes = {"the daemon": daemon, "PowerShell": shell, "the lab": psutil.Process()}
            before = {name: cpu_seconds(each) for name, each in processes.items()}
            memory = dict.fromkeys(["the daemon", "PowerShell"], 0.0)
            began = time.monotonic()

            def caught_up() -> bool:
                for name, most in memory.items():
                    memory[name] = max(most, resident_mib(processes[name]))
                return reached(site) >= start + events

            until(caught_up, patience=120 + events / 100)
            took = time.monotonic() - began
            used = {name: cpu_seconds(each) - before[name] for name, each in processes.items()}
            check(site, len(range(0, events - 1, case.one_in)) + 1)
    label = f"A backlog of {events:,}, {case.label}"
    return {
        label: ([events / took], "events/s"),
        **{f"{label}: CPU of {x}": ([1e6 * used[x] / events], "µs an event") for x in used},
        **{f"{label}: most memory of {x}": ([memory[x]], "MiB") for x in memory},
    }


def measure() -> Figures:
    return {k: v for case in CASES.values() for k, v in catch_up(case, EVENTS, "windows").items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.backlog")
    parser.add_argument("--events", type=int, default=EVENTS, help="the size of the backlog")
    parser.add_argument("--case", choices=CASES, action="append", help="the default is every case")
    parser.add_argument("--profile", default="windows", help="2003 has the classic log")
    options = parser.parse_args()
    for name in options.case or CASES:
        for label, figure in catch_up(CASES[name], options.events, options.profile).items():
            print(row(label, *figure), flush=True)


if __name__ == "__main__":
    main()
