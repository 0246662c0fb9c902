"""`--help`; and `status` and the audit log, new and at a million records."""

import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

from sqlalchemy import Table

from benchmarks import Figures
from benchmarks.rig import EVENT_ID, ON_EVENT, SOURCE, Rig, rig
from remediator.config.load import load_site
from remediator.engine.opening import open_incident
from remediator.model.facts import Event, Match
from remediator.store import audit, facts, incidents, runs, tables
from remediator.store.database import Tx

RECORDS = 1_000_000
INCIDENTS = RECORDS // 20
_INVENTORY = {"nodes": {f"NODE{number}": {"address": "127.0.0.1"} for number in range(20)}}


def timed(work: Callable[[], object], repeats: int) -> tuple[list[float], str]:
    """After one run that is not counted."""
    took = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        work()
        took.append(1000 * (time.perf_counter() - began))
    return took[1:], "ms"


def run(command: list[str]) -> None:
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)


def copy(tx: Tx, table: Table, count: int, **changed: str) -> None:
    """Repeat a table's first row. `changed` has SQL for columns, in which `n` counts the copies."""
    columns = ", ".join(changed.get(column.name, f'one."{column.name}"') for column in table.c)
    names = ", ".join(f'"{column.name}"' for column in table.c)
    tx.exec_driver_sql(
        f"WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted LIMIT {count})"
        f" INSERT INTO {table.name} ({names}) SELECT {columns}"
        f" FROM counted CROSS JOIN (SELECT * FROM {table.name} LIMIT 1) AS one"
    )


def fill(site: Rig) -> None:
    """Two months of copies of one incident. Their audit records have the size of real ones, but
    are not signed, which would take minutes and which nothing measured here checks."""
    now, days = time.time(), 60
    event = Event("NODE0", "Application", SOURCE, EVENT_ID, now, "error", "NODE0", ("x",), record=1)
    match = Match(str(ON_EVENT["name"]), "NODE0", "x", "NODE0", now, (event,), (), False)
    with site.db.write() as tx:
        facts.add_events(tx, [event], held_by="NODE0", unit="NODE0", late_before=0)
        incident, run = open_incident(tx, load_site(site.config), match)
        incidents.change(tx, incident, closed_at=now, outcome="done", changed=True)
        runs.change(tx, str(run), ended_at=now, outcome="done", wake_at=None)

        def when(count: int) -> str:
            return f"{now - days * 86400} + n * {(days - 1) * 86400 / count}"

        node, at = "'NODE' || (n % 20)", when(INCIDENTS)
        about = {"node": node, "target": node}
        ids = {"incident": "printf('i-%010x', n)", "run": "printf('r-%010x', n)"}
        opened = {"opened_at": at, "matched_at": at, "closed_at": at}
        copy(tx, tables.incidents, INCIDENTS, id=ids["incident"], **about, **opened)
        started = {"started_at": at, "ended_at": at, "incident": ids["incident"]}
        copy(tx, tables.runs, INCIDENTS, id=ids["run"], **about, **started)
        seen = {"seq": "NULL", "digest": "printf('%032x', n)", "time": when(RECORDS)}
        copy(tx, tables.events, RECORDS, node=node, **seen)
        copy(
            tx,
            tables.audit,
            RECORDS,
            seq=f"{audit.head(tx)[0]} + n",
            at=f"strftime('%Y-%m-%dT%H:%M:%fZ', {when(RECORDS)}, 'unixepoch')",
            node="'NODE' || (n / 20 % 20)",
            previous="printf('%064x', n)",
            hash="printf('%064x', n + 1)",
            **{name: sql.replace(" n)", " n / 20)") for name, sql in ids.items()},
        )


def append(site: Rig) -> None:
    with site.db.write() as tx:
        audit.append(tx, "bench.appended", "One record, signed and committed", node="NODE0")


def measure() -> Figures:
    help = [sys.executable, "-m", "remediator", "--help"]
    figures = {"`remediate --help`": timed(partial(run, help), 9)}
    with rig(_INVENTORY, ON_EVENT) as site:

        def at(size: str) -> Figures:
            return {
                f"`remediate status`, {size}": timed(partial(run, site.command("status")), 3),
                f"One audit append, committed, {size}": timed(partial(append, site), 100),
            }

        figures |= at("on a new state")
        fill(site)
        return figures | at("at a million records")
