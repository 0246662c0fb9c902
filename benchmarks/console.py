"""How long the console's pages take over a large state, on SQLite."""

import socket
import tempfile
import time
from functools import partial
from itertools import islice
from pathlib import Path

import requests
import yaml
from sqlalchemy import insert

from benchmarks import Figures
from benchmarks.commands import timed
from remediator.approvals.actors import at_terminal
from remediator.config.load import load_site
from remediator.engine.controller import Controller
from remediator.engine.opening import open_incident
from remediator.model.facts import Match, Sample
from remediator.model.times import iso
from remediator.operator_commands.access import sign_in_link
from remediator.remote.fleet import Fleet
from remediator.store import access_tokens, audit, facts, tables
from remediator.store.connect import connect
from remediator.store.database import Tx
from remediator.web.server import serving

NODES = [f"NODE{number:04}" for number in range(1000)]
RECORDS, INCIDENTS, SAMPLES, REPEATS = 1_000_000, 20_000, 20_000, 5
YEAR = 365 * 86400


def fill(tx: Tx, now: float) -> None:
    """A year of history. Its audit records are not signed, which no page checks."""
    seal = {"version": 1, "detail": {}, "key": "k" * 44, "hash": "h" * 64, "signature": "s" * 88}
    first = audit.head(tx)[0] + 1
    records = (
        seal
        | {"seq": first + n, "previous": f"{n:064}x", "actor": "daemon", "node": NODES[n % 1000]}
        | {"at": iso(now - YEAR + n * YEAR / RECORDS, "milliseconds"), "kind": f"kind.{n % 7}"}
        | {"summary": f"Applying service.restart on a node, as record {n} of many"}
        for n in range(RECORDS)
    )
    while batch := list(islice(records, 10_000)):
        tx.execute(insert(tables.audit), batch)
    for n in range(INCIDENTS):
        at, node = now - YEAR + n * YEAR / INCIDENTS, NODES[n % 1000]
        both = {"playbook": "tracking-stall", "target": node, "node": node, "outcome": "resolved"}
        times = {"matched_at": at, "opened_at": at, "closed_at": at + 600}
        own = {"id": f"i-{n}", "key": "", "scheduled": False, "evidence": {}}
        tx.execute(insert(tables.incidents), both | times | own)
        own = {"id": f"r-{n}", "kind": "incident", "incident": f"i-{n}", "unit": node, "spec": {}}
        times = {"started_at": at, "ended_at": at + 600}
        tx.execute(insert(tables.runs), both | times | own | {"actor": "daemon", "dry_run": False})
    for node in NODES:
        facts.set_health(tx, facts.NodeHealth(node, last_heard=now))


def measure() -> Figures:
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as port:
        listen, config = f"127.0.0.1:{port.getsockname()[1]}", Path(folder, "remediator.yaml")
        nodes = {name: {"address": "127.0.0.1", "groups": ["exchange"]} for name in NODES}
        Path(folder, "nodes.yaml").write_text(yaml.safe_dump({"nodes": nodes}))
        config.write_text(yaml.safe_dump({"inventory": "nodes.yaml", "web": {"listen": listen}}))
        site, now, node = load_site(config), time.time(), NODES[0]
        db = connect(site.settings)
        read = [Sample(node, node, "queue.local", now - 30 * n, n % 500) for n in range(SAMPLES)]
        with db.write() as tx:
            fill(tx, now)
            facts.add_samples(tx, read)
            match = Match("tracking-stall", node, "", node, now, samples=(read[-1],))
            incident, _ = open_incident(tx, site, match)
            token = access_tokens.issue(tx, "token", "tool", None)
        link = sign_in_link(db, site, at_terminal(site.settings), "reader")
        pages = {
            "overview": "/",
            "incidents": "/incidents",
            "an incident with 20,000 samples": f"/incidents/{incident}",
            "audit records of one node": "/audit?node=NODE0007",
            "audit records from a span of 100 days": "/audit?since=300d&until=200d",
            "a search for words that finds nothing": "/audit?q=absent",
            "`/metrics`": "/metrics",
        }
        with serving(Controller("bench", site, db, Fleet(site)), port), requests.Session() as http:
            http.trust_env = False
            http.headers["Authorization"] = f"Bearer {token}"
            http.post(link).raise_for_status()

            def get(path: str) -> None:
                http.get(f"http://{listen}{path}").raise_for_status()

            figures = {
                f"Console, at a million records: {name}": timed(partial(get, path), REPEATS)
                for name, path in pages.items()
            }
        db.close()
    return figures
