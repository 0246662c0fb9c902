"""How long the console's pages take over a large state, on SQLite."""

import tempfile
import time
from pathlib import Path

from benchmarks import Figures
from benchmarks.history import NODES, fill
from remediator.approvals import votes
from remediator.approvals.actors import Actor
from remediator.daemon.gc_tuning import own_collector
from remediator.model.facts import Sample
from remediator.store import facts, step_logs
from tests.web.answered import Answered
from tests.web.console import Client

SAMPLES, REPEATS = 20_000, 5


def _site(folder: Path) -> Answered:
    groups = [["queues", f"site{number % 10}"] for number in range(len(NODES))]
    nodes = {x: {"address": "127.0.0.1", "groups": y} for x, y in zip(NODES, groups, strict=True)}
    team = {"may": ["view", "approve"], "groups": ["site7"]}
    everything = {"may": ["view", "approve", "pause", "run"]}
    people = {"deputy": everything, "team": team}
    return Answered(folder, nodes, approvers=people, guards={"at_once": 100})


def _pages(site: Answered) -> dict[str, str]:
    cured, node = fill(site), NODES[1]
    read = [Sample(node, node, "queue.local", site.now - 30 * n, n % 500) for n in range(SAMPLES)]
    with site.db.write() as tx:
        facts.add_samples(tx, read)
    step = site.rows("operations", run=cured.run)[-1].id
    step_logs.keep(site.db, step, 0, [("output", f"Line {n} of the log") for n in range(2000)])
    waiting = site.incident(node=node, samples=read[-1:])
    return {
        "overview": "/",
        "approvals": "/approvals",
        "a request for approval": f"/approvals/{waiting.id}",
        "incidents": "/incidents",
        "incidents, searched for a word that none has": "/incidents?q=absent",
        "an incident with 20,000 samples": f"/incidents/{waiting.incident}",
        "runs": "/runs",
        "a run": f"/runs/{cured.run}",
        "its log of 2,000 lines": f"/runs/{cured.run}/log",
        "the form to undo it": f"/runs/{cured.run}/undo",
        "the form to run a playbook": "/run?playbook=ladder",
        "the form to pause": "/pauses",
        "alerts": "/alerts",
        "nodes": "/nodes",
        "a node": f"/nodes/{node}",
        "playbooks": "/playbooks",
        "a ladder": "/playbooks/ladder",
        "a rung": "/playbooks/stop",
        "the report of 30 days": "/report",
        "the report of 90 days": "/report?since=90d",
        "the report of a year": "/report?since=365d",
        "audit records": "/audit",
        "audit records of one node": "/audit?node=NODE0007",
        "audit records from a span of 100 days": "/audit?since=300d&until=200d",
        "audit records with two words": "/audit?q=deputy+approved",
        "audit records with a word that none has": "/audit?q=absent",
        "audit records with two common words that none has together": "/audit?q=opened+approved",
        "`/metrics`": "/metrics",
    }


def _rollouts(site: Answered) -> dict[str, str]:
    """One rollout over every node has ended, and another waits for its approval."""
    site.patience = 1200
    # The history has spent the budget of a few nodes.
    done = site.by_hand("restart", group="queues", batch="100%", max_failures=len(NODES))
    with site.db.write() as tx:
        votes.cast(tx, site.site, done.id, Actor("deputy", "console"), "approve", "")
    site.ended(done.run)
    assert len(site.rows("runs", parent=done.run, dry_run=False)) == len(NODES)
    asked = site.by_hand("stop", group="queues")
    return {
        "a rollout to 1,000 nodes, waiting": f"/runs/{asked.run}",
        "its request for approval": f"/approvals/{asked.id}",
        "a rollout to 1,000 nodes, ended": f"/runs/{done.run}",
        "its decided request": f"/approvals/{done.id}",
    }


def _opened(client: Client, path: str) -> tuple[float, float | None]:
    """The milliseconds until the page came, and until it was filled in, if it had to be."""
    began, took = time.perf_counter(), []
    while True:
        answer = client.get(path)
        took.append(1000 * (time.perf_counter() - began))
        answer.raise_for_status()
        if 'id="not-ready"' not in answer.text:
            return took[0], took[-1] if took[1:] else None


def _figures(name: str, client: Client, path: str) -> Figures:
    """After one request that is not counted."""
    times = [_opened(client, path) for _ in range(REPEATS + 1)][1:]
    figures = {name: ([came for came, _ in times], "ms")}
    if any(filled for _, filled in times):
        figures[f"{name}, until it is filled in"] = ([x or came for came, x in times], "ms")
    return figures


def measure() -> Figures:
    figures: Figures = {}
    with tempfile.TemporaryDirectory() as folder:
        site = _site(Path(folder))
        pages = _pages(site) | _rollouts(site)
        # The daemon, which serves the console, collects garbage in this way.
        with site.served(), own_collector():
            whole, team = site.signed_in("deputy"), site.signed_in("team")
            whole.headers.update(site.with_token().headers)
            whole.cookies["zone"] = team.cookies["zone"] = "Europe/Berlin"
            for name, path in pages.items():
                figures |= _figures(f"Console: {name}", whole, path)
            for name in ("overview", "approvals", "incidents", "runs", "audit records"):
                figures |= _figures(
                    f"Console, for a team with 100 nodes: {name}", team, pages[name]
                )
        site.db.close()
    return figures
