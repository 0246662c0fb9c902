"""How long a peer on the same PostgreSQL takes to carry on for a controller that was killed."""

import time
from contextlib import ExitStack

from benchmarks import Figures
from benchmarks.rig import inventory_of, rig, until
from remediator.lab.powershell import find_pwsh
from remediator.lab.winrm.endpoint import Endpoint
from remediator.store import controllers, runs
from tests.postgres import postgres_server

TRIALS = 3
# Its run waits for an approval that never comes.
WAITING = {
    "name": "waiting",
    "probes": {"always": {"script": "1"}},
    "trigger": {"probe": "always", "above": 0},
    "steps": [{"action": "powershell", "with": {"script": "1"}}],
}


def measure() -> Figures:
    with (
        postgres_server() as server,
        Endpoint(find_pwsh()) as endpoint,
        rig(inventory_of(endpoint), WAITING, database=server.new_database()) as site,
        ExitStack() as stack,
    ):
        endpoint.limits.shells = 30

        def in_charge(of: int) -> int | None:
            """The process that has both the node and its run, once so many daemons are alive."""
            with site.db.read() as tx:
                lease = controllers.lease_of(tx, "NODE")
                holder = lease.controller if lease else None
                executors = [run.executor for run in runs.live(tx)]
                alive = controllers.daemons(tx)
            settled = len(alive) == of and holder in alive and set(executors) & set(alive)
            return int(executors[0].split("-")[-2]) if settled else None

        daemons, took = {}, []
        for _ in range(TRIALS):
            while len(daemons) < 2:
                daemon = stack.enter_context(site.daemon())
                daemons[daemon.pid] = daemon
            daemons.pop(until(lambda: in_charge(of=2))).kill()
            began = time.monotonic()
            until(lambda: in_charge(of=1))
            took.append(time.monotonic() - began)
    return {"A killed controller's node and run are taken over": (took, "s")}
