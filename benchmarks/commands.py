"""The commands on a small site, at a million audit records, and on sites of growing size."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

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
SIZES = ((1250, 250), (2500, 500), (5000, 1000))
"""Nodes and playbooks. Each size has four times the pairs of the one before."""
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


def edit_and_run(site: Rig, name: str) -> None:
    """After an edit, the saved summary of the site is of no use."""
    with site.config.open("a") as file:
        file.write("# An edit.\n")
    run(site.command(name))


def cpu_of(work: Callable[[], object]) -> tuple[list[float], str]:
    """Of the processes that the work starts."""

    def used() -> float:
        times = os.times()
        return times.children_user + times.children_system

    took = []
    for _ in range(3):
        began = used()
        work()
        took.append(used() - began)
    return took, "s of CPU"


def large_inventory(nodes: int, playbooks: int) -> dict[str, Any]:
    """Each node has a var of its own and three groups, and few nodes have the same three."""

    def node(n: int) -> dict[str, Any]:
        apps = [f"app{n % playbooks}", f"app{n * 7 // 5 % playbooks}"]
        own = {"address": f"node{n}.corp.example", "groups": [f"office{n % 47}", *apps]}
        return own | {"vars": {"limit": 100 + n % 10}}

    return {
        "defaults": {"username": "CORP\\svc", "password": "not-used"},
        "nodes": {f"NODE{n}": node(n) for n in range(nodes)},
        "groups": {f"office{n}": {"vars": {"window": f"{10 + n % 3}m"}} for n in range(47)},
    }


def large_playbook(n: int) -> dict[str, Any]:
    """The first five are for every node, and each of the others is for one group."""
    event = {"log": "Application", "source": f"App{n}", "id": 1000 + n}
    return {
        "name": f"fix-{n}",
        "summary": f"The service App{n} has hung.",
        **({"groups": [f"app{n}"]} if n >= 5 else {}),
        "vars": {"service": f"App{n}", "window": "15m", "limit": 100},
        "trigger": {
            "all": [
                {"event": event, "count": 2, "within": "{{ window }}"},
                {"probe": "queue.local", "above": "{{ limit }}"},
            ]
        },
        "steps": [{"action": "service.restart", "with": {"name": "{{ service }}"}}],
        "verify": {"probe": "queue.local", "below": "{{ limit }}", "for": "1m"},
    }


def at_size(nodes: int, playbooks: int) -> Figures:
    with rig(large_inventory(nodes, playbooks), *map(large_playbook, range(playbooks))) as site:

        def of(name: str) -> tuple[list[float], str]:
            return cpu_of(partial(run, site.command(name)))

        size = f"{nodes:,} nodes and {playbooks:,} playbooks"
        return {
            f"{size}: `check`": of("check"),
            f"{size}: `status` after an edit": cpu_of(partial(edit_and_run, site, "status")),
            f"{size}: `status`": of("status"),
            f"{size}: `pause`": of("pause"),
            f"{size}: `playbooks`": of("playbooks"),
        }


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
                f"`remediate status`, {size}": timed(partial(run, site.command("status")), 9),
                f"One audit append, committed, {size}": timed(partial(append, site), 100),
            }

        figures |= at("on a new state")
        figures["`remediate pause`, on a new state"] = timed(partial(run, site.command("pause")), 9)
        for name in ("status", "pause"):
            after_an_edit = partial(edit_and_run, site, name)
            figures[f"`remediate {name}`, the first command after an edit"] = timed(
                after_an_edit, 9
            )
        run(site.command("resume"))
        fill(site)
        figures |= at("at a million records")
    for size in SIZES:
        figures |= at_size(*size)
    return figures
