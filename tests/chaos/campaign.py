"""Faults against the full ladder and a counter, judged by what the lab's servers saw.

python -m tests.chaos.campaign counter|ladder [--faults 100] [--seed 1] [--postgresql | --standby]
"""

import argparse
import json
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

from remediator.approvals import actors, votes
from remediator.config.load import load_site
from remediator.lab.parts.locks import Locks
from remediator.lab.world import Lab
from remediator.store import audit, chain, incidents
from remediator.store.database import StoreError
from tests.chaos.faults import Faults
from tests.harness import TestSite, until
from tests.postgres import postgres_pair, postgres_server

ROUND_PATIENCE = 3600
SHELL_IDLE = 30

# Neither a plan nor the probe can tell that the first step has run, so only the receipt stands
# between it and a second run.
COUNTER = """
name: count
groups: [counted]
vars: {folder: ""}
trigger: {event: {log: Application, source: Campaign, id: 1}}
per: "{{ event.params[0] }}"
probes:
  counted:
    script: param($File) [int](Test-Path $File)
    parameters: {File: "{{ folder }}/{{ incident.key }}.done"}
    every: 1s
steps:
  - action: powershell
    with:
      script: param($File) Add-Content $File 1; Start-Sleep -Milliseconds 300
      parameters: {File: "{{ folder }}/{{ incident.key }}"}
  - action: powershell
    with:
      script: param($File) Add-Content $File 1
      parameters: {File: "{{ folder }}/{{ incident.key }}.done"}
verify: {probe: counted, above: 0, timeout: 1m}
"""
PLENTY = {"max": 10_000, "per": "1h"}
SETTINGS = {
    "policy": {
        "mode": "act",
        "unattended": "none",
        "overrides": [{"playbooks": ["tracking-log-locked", "mixed-mode-backlog"], "mode": "off"}],
    },
    "guards": {
        "budgets": {"cluster.move": PLENTY, "service.restart": PLENTY},
        "recurrence": PLENTY,
        "fail_back": "1ms",
    },
}
VARS = {
    "backlog_for": "6s",
    "drained_for": "3s",
    "tracking-stall.verify_timeout": "8s",
    "undo_after": "20s",
    "cooldown": "0s",
}
# The line in the lab's journal that each action leaves exactly once.
SIGNS = {
    "stop": "file.release",
    "start": "service.start",
    "offline": "service.restart",
    "move": "cluster.move",
    "tracking off": "tracking.set",
    "tracking on": "tracking.set",
}


class PatientSite(TestSite):
    def rows(self, table, **equal):
        """Waits out a failover."""
        read = super().rows

        def attempt():
            with suppress(StoreError):
                return [read(table, **equal)]

        return until(attempt)[0]


class Campaign:
    def __init__(self, folder, lab, database=None):
        self.lab, self.counts = lab, folder / "counts"
        self.counts.mkdir()
        groups = {"exchange": {"vars": VARS}, "counted": {"vars": {"folder": str(self.counts)}}}
        inventory = lab.inventory() | {"groups": groups}
        inventory["nodes"]["EXCH01"].setdefault("groups", ["counted"])
        shared = {"database": database} if database else {}
        self.site = PatientSite(folder, inventory, COUNTER, **SETTINGS, **shared)
        self.loaded = load_site(self.site.config)
        self.logged, self.ladders = [], []
        for server in lab.servers.values():
            server.endpoint.limits.shells, server.endpoint.limits.shell_idle = 30, SHELL_IDLE

    def wait(self, faults, condition):
        """Meanwhile, keep the controllers going and approve whatever they ask."""

        def tended():
            faults.tend()
            time.sleep(0.2)
            for approval in self.site.rows("approvals", state="pending"):
                # A frozen controller may be holding the database.
                with suppress(StoreError), self.site.db.write() as tx:
                    votes.cast(
                        tx, self.loaded, approval.id, actors.Actor("campaign", "test"), "approve"
                    )
            return condition()

        until(tended, ROUND_PATIENCE)

    def at_rest(self, playbook, expected):
        site = self.site
        opened = site.rows("incidents", playbook=playbook)
        undos = [undo for undo in site.rows("undos", done_at=None) if undo.due_at]
        busy = site.rows("runs", ended_at=None) or site.rows("operations", settled_at=None)
        return len(opened) >= expected and not undos and not busy

    def begin(self, faults):
        self.wait(faults, lambda: len(self.site.rows("nodes", up=True)) == len(self.lab.servers))

    def count(self, faults):
        self.logged.append(f"key{len(self.logged)}")
        self.lab["EXCH01"].log_event("Application", "Campaign", 1, params=[self.logged[-1]])
        self.wait(faults, lambda: self.at_rest("count", len(self.logged)))

    def ladder(self, faults):
        """Every rung has something to do, and only the last one helps."""
        mail, first_change = self.lab.mail, len(self.lab.journal)
        expected = len(self.site.rows("incidents", playbook="tracking-stall")) + 1
        agent = (locks := mail.server.part(Locks)).start_backup()
        mail.stall("nothing", backlog=300, every=5)
        mail.drain_rate = 1e6

        def done():
            # Cured, so that it does not come back when tracking does.
            if not mail.tracking:
                mail.cure()
            return self.at_rest("tracking-stall", expected)

        self.wait(faults, done)
        mail.cure()
        locks.release(agent)
        self.wait(
            faults,
            lambda: not self.site.rows("incidents", playbook="tracking-stall", closed_at=None),
        )
        self.wait(faults, lambda: self.at_rest("tracking-stall", expected))
        self.ladders.append(self.lab.journal[first_change:])

    def violations(self, faults):
        faults.stop_cleanly()
        found = [*self._of_counts(), *self._of_ladders(), *self._of_records()]
        # A shell that was being opened as its controller died is not yet in the list at the kill.
        unexplained = faults.shells() - faults.shells_of_the_dead
        if len(unexplained) > sum(n for (kind, *_), n in faults.made.items() if kind == "kill"):
            found.append(f"{len(unexplained)} shells were left open by controllers that lived")
        return found

    def _of_counts(self):
        opened = Counter(each.key for each in self.site.rows("incidents", playbook="count"))
        applied = Counter(
            Path(each.plan["call"]["parameters"]["parameters"]["File"]).name
            for each in self.site.rows("operations", action="powershell")
            if each.result["status"] == "applied"
        )
        for key in self.logged:
            for name in (key, f"{key}.done"):
                file = self.counts / name
                count = len(file.read_text().split()) if file.exists() else 0
                if count > 1:
                    yield f"{name} was applied {count} times"
                elif count != applied[name]:
                    yield f"{name} was applied {count} times, and recorded {applied[name]} times"
            if opened[key] != 1:
                yield f"the event {key} opened {opened[key]} incidents"

    def _of_ladders(self):
        operations = self.site.rows("operations")
        for journal in self.ladders:
            changes = [change for change in journal if change.verb in SIGNS]
            for verb, count in Counter(change.verb for change in changes).items():
                if count > 1:
                    yield f"`{verb}` happened {count} times in one incident"
            for change in changes:
                if not any(
                    each.action == SIGNS[change.verb]
                    and each.sent_at <= change.time <= each.settled_at
                    and each.result["status"] in ("applied", "failed")
                    for each in operations
                ):
                    yield f"{change} has no record"

    def _of_records(self):
        with self.site.db.read() as tx:
            if fault := chain.verify(audit.search(tx)).fault:
                yield fault
            yield from (f"{x.id} has no outcome" for x in incidents.newest(tx) if not x.outcome)
        sent = {x["detail"]["operation"]: x["detail"] for x in self.site.records("operation.sent")}
        approved = {x.id: x for x in self.site.rows("approvals", state="approved")}
        undo_runs = {run.id for run in self.site.rows("runs", kind="timed_undo")}
        for operation in self.site.rows("operations"):
            if operation.id not in sent:
                yield f"{operation.id} has no audit record"
            elif operation.run not in undo_runs:
                approval = approved.get(sent[operation.id]["approval"])
                shown = approval and approval.plan["changes"]
                if shown != operation.plan["changes"] or approval.decided_at > operation.sent_at:
                    yield f"{operation.id} was not approved"

    def figures(self, faults):
        def tally(part):
            return dict(Counter(key[part] for key in faults.made.elements()))

        return {
            "faults": faults.made.total(),
            "by kind": tally(0),
            "by moment": tally(1),
            "by phase": tally(2),
            "counts": len(self.logged),
            "ladders": len(self.ladders),
            "operations": dict(Counter(x.result["status"] for x in self.site.rows("operations"))),
            "outcomes": dict(Counter(run.outcome for run in self.site.rows("runs"))),
        }


WORKLOADS = {"counter": ("windows", Campaign.count), "ladder": ("2003-cluster", Campaign.ladder)}


def run(folder, workload, *, at_least, seed, database=None, rate=0.12, **options):
    """The figures, and every broken promise."""
    profile, one_round = WORKLOADS[workload]
    with Lab(profile) as lab:
        campaign = Campaign(folder, lab, database)
        with Faults(campaign.site, lab, 3 if database else 1, seed, rate, **options) as faults:
            campaign.begin(faults)
            while faults.made.total() < at_least:
                one_round(campaign, faults)
                print(f"{faults.made.total()} faults", file=sys.stderr)
            violations = campaign.violations(faults)
            until(lambda: not faults.shells(), 2 * SHELL_IDLE)
            return campaign.figures(faults), violations


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--postgresql", action="store_true", help="three controllers on one server")
    parser.add_argument("--standby", action="store_true", help="the same, and its primary is lost")
    given = parser.parse_args()
    site = Path(tempfile.mkdtemp(prefix="chaos-"))
    print(f"The site and the controllers' log are in {site}", file=sys.stderr)
    with ExitStack() as stack:
        pair = stack.enter_context(postgres_pair()) if given.standby else None
        server = pair or (stack.enter_context(postgres_server()) if given.postgresql else None)
        url = server.new_database() if server else None
        figures, broken = run(
            site, given.workload, at_least=given.faults, seed=given.seed, database=url, pair=pair
        )
    print(json.dumps(figures | {"violations": broken}, indent=2))
    raise SystemExit(bool(broken))
