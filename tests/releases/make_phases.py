"""Keeps states of 0.1.0 with a run in every phase: python -m tests.releases.make_phases CHECKOUT

CHECKOUT holds that release, installed in its own `.venv`. This file runs again there, so what it
imports is the release's own code. Each run is held at its phase while the databases are copied,
which leaves what a kill at that moment would.
"""

import getpass
import gzip
import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, closing
from pathlib import Path
from unittest.mock import patch

KEPT = Path(__file__).resolve().with_name("0.1.0-phases")
CENTURY = "36500d"
SETTINGS = {
    "policy": {"mode": "act", "unattended": "low", "approval_timeout": CENTURY},
    "retention": {"runs": CENTURY},
    "guards": {"at_once": 50, "breaker": {"min": 50}},
}
# No path is stored: the node's files are wherever its SPOOL variable says.
MARK = "param($Case) Add-Content $env:SPOOL/$Case.marks x"
CURE = MARK + "; Remove-Item $env:SPOOL/$Case.fault"
FAIL_ONCE = MARK + "; if (@(Get-Content $env:SPOOL/$Case.marks).Count -eq 1) { throw 'not yet' }"
FAULT = "param($Case) [int](Test-Path $env:SPOOL/$Case.fault)"
FLAG = {
    "action.yaml": "summary: A flag.\nrisk: low\nundoable: true\n"
    "parameters: {case: {}, up: {type: boolean, default: true}}\n",
    "plan.ps1": "param($Case, $Up)\n"
    "if ((Test-Path $env:SPOOL/$Case.flag) -eq $Up) { return @{ nothing = 'so' } }\n"
    "$down = @{ action = 'flag'; parameters = @{ case = $Case; up = $false } }\n"
    "@{ changes = @('Switch it.'); undo = @($down) }\n",
    "apply.ps1": "param($Case, $Up)\nAdd-Content $env:SPOOL/$Case.marks x\n"
    "if ($Up) { Set-Content $env:SPOOL/$Case.flag x } else { Remove-Item $env:SPOOL/$Case.flag }\n"
    "@{ summary = 'switched' }\n",
}
RETRY = {"idempotent": True, "retry": {"wait": "100ms"}}


def step(case, script=MARK, **keys):
    given = {"script": script, "parameters": {"Case": case}}
    return {"action": "powershell", "with": given, "risk": "low"} | keys


def manual(case, script=MARK, **keys):
    return {"name": case, "steps": [step(case, script, **keys)]}


def watched(case, **keys):
    return manual(case, CURE, **keys) | {
        "groups": [case],
        "probes": {"fault": {"script": FAULT, "parameters": {"Case": case}, "every": "1s"}},
        "trigger": {"probe": "fault", "above": 0},
        "verify": {"probe": "fault", "below": 1},
    }


def flag(case):
    return {"name": case, "steps": [{"action": "flag", "with": {"case": case}, "undo_after": "1s"}]}


def cases():
    """Each playbook with its node. Runs that hold a lock need a node each."""
    second = step("second-step", "# The second.\n" + MARK, risk="high", when="steps.one.changed")
    return [
        ("N0", manual("plan")),
        ("N0", watched("grace") | {"grace": "1s"}),
        ("N0", manual("guard")),
        ("N0", watched("approve", risk="high")),
        ("N0", manual("approved", risk="high")),
        ("N0", manual("denied", risk="high")),
        ("N0", watched("paused")),
        ("N0", flag("undo-due")),
        ("N1", manual("done", risk="high")),
        ("N2", manual("running")),
        ("N3", manual("unsent")),
        ("N4", manual("back-off", FAIL_ONCE, **RETRY)),
        ("N5", watched("verify")),
        ("N6", manual("end")),
        ("N7", flag("undo-begun")),
        ("N8", manual("unknown")),
        ("N9", manual("replanned")),
        ("N10", manual("over-unknown", **RETRY)),
        ("N11", manual("retried", **RETRY)),
        ("N12", {"name": "second-step", "steps": [step("second-step", id="one"), second]}),
        ("N2", manual("queued")),
    ]


class LostResult(Exception):
    pass


def hold_runs(stack, held, released):
    """Stop each run at the phase that it is named for."""
    from remediator.engine import applying, approving, turns, undoing
    from remediator.engine.run import Suspended
    from remediator.ladder.state import Replan
    from remediator.model.plans import Result, Status

    def hold(case):
        held.add(case)
        released.wait()
        raise Suspended

    def move(run, state, real=turns._move):
        case = run.spec.playbook.name
        asked = {"approved": "approve", "denied": "approve", "over-unknown": "back_off"}
        if case in ("approved", "denied") and state.move == "approve":
            with run.write() as tx:
                approving._ask(tx, run, state)
        at = None if case == "approve" else asked.get(case, case.replace("-", "_"))
        if state.move == at or (case == "replanned" and state.attempt == 2):
            hold(case)
        return real(run, state)

    def apply(run, state):
        try:
            return applying.apply(run, state)
        except LostResult:
            # What a controller that was cut off stored, while another applied the step and died.
            return Replan()

    def send(run, row, timeout, real=applying._send_first):
        case = run.spec.playbook.name
        result = None if case == "unsent" else real(run, row, timeout)
        again = case == "retried" and row.id.endswith(".2")
        undoing_it = case == "undo-begun" and run.spec.undoes
        if case in ("unsent", "done", "running") or again or undoing_it:
            hold(case)
        if case == "replanned":
            raise LostResult
        if case in ("unknown", "over-unknown", "retried"):
            return Result(status=Status.UNKNOWN, summary="The node stopped answering.")
        return result

    def turn(run, state, real=turns.take_turn):
        if state.move == "end" and run.spec.playbook.name == "end":
            held.add("end")
            released.wait()
            return None
        return real(run, state)

    def is_due(tx, site, undo, real=undoing.needs_attention):
        return undo.playbook != "undo-due" and real(tx, site, undo)

    stack.enter_context(patch.dict(turns.MOVES, apply=apply))
    stack.enter_context(patch.object(turns, "_move", move))
    stack.enter_context(patch.object(applying, "_send_first", send))
    stack.enter_context(patch.object(undoing, "needs_attention", is_due))
    stack.enter_context(patch("remediator.engine.executor.take_turn", turn))
    stack.enter_context(patch("remediator.daemon.chores.Chores.ask_receipts", lambda _: None))


def play(site, held):
    from remediator.config.load import load_site
    from remediator.ladder.spec import Operator
    from remediator.ladder.specs import spec_for
    from remediator.store import runs
    from remediator.store.database import new_id
    from tests.harness import until

    loaded = load_site(site.config)
    for node, playbook in cases():
        case = playbook["name"]
        if case == "queued":
            until(lambda: "running" in held)
        if "trigger" not in playbook:
            operator = Operator(name="admin", waits=True, yes=case == "done")
            fields = {"id": new_id("r"), "kind": "manual", "operator": operator}
            spec = spec_for(loaded, loaded.playbook(case), loaded.inventory.node(node), **fields)
            with site.db.write() as tx:
                runs.create(tx, spec)
    ended = {"paused", "undo-due", "undo-begun", "unknown"}
    waiting = {"approve", "second-step", "queued"}
    to_hold = {x["name"] for _, x in cases()} - ended - waiting | {"undo-begun"}
    until(lambda: held == to_hold)
    until(lambda: ended == {run.playbook for run in site.rows("runs") if run.ended_at})
    until(lambda: len(site.rows("approvals", state="pending")) == 4)
    [queued] = site.rows("runs", playbook="queued")
    until(lambda: site.records("run.waiting", run=queued.id))
    for case, choice in (("approved", "approve"), ("denied", "deny")):
        assert site.run(choice, site.rows("approvals", playbook=case)[0].id).code == 0


def dumps(site, url):
    if url:
        program = max(Path("/usr/lib/postgresql").glob("*/bin/pg_dump"), default="pg_dump")
        dump = subprocess.check_output([program, "--inserts", "--no-owner", url], text=True)
        # Only psql knows the lines that begin with a backslash.
        return {"database": re.sub(r"(?m)^(\\|--).*\n", "", dump)}
    found = {}
    for path in (site.folder / "state").glob("*.sqlite"):
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("BEGIN")
            found[path.stem] = "\n".join(connection.iterdump())
    return found


def make(folder, kind):
    from remediator.lab.endpoint import Endpoint

    from remediator.lab.powershell import find_pwsh
    from remediator.store.keys import Signer
    from tests.harness import TestSite, node_entry
    from tests.postgres import postgres_server

    spool, held, released = folder / "spool", set(), threading.Event()
    spool.mkdir()
    groups = {node: [x["name"] for at, x in cases() if at == node] for node, _ in cases()}
    private = [str(folder), str(Path.cwd()), f"{socket.gethostname()}-", "PRIVATE KEY"]
    with ExitStack() as stack:
        endpoint = stack.enter_context(Endpoint(find_pwsh(), env={"SPOOL": str(spool)}))
        endpoint.limits.shells = 60
        nodes = {x: node_entry(endpoint, "%SPOOL%", groups=groups[x]) for x in groups}
        site = TestSite(folder, {"nodes": nodes}, *(x for _, x in cases()), **SETTINGS)
        for name, text in FLAG.items():
            site.write(f"actions/flag/{name}", text)
        url = stack.enter_context(postgres_server()).new_database() if kind != "sqlite" else None
        if url:
            site.set(database=url)
        for _, playbook in cases():
            if "trigger" in playbook:
                (spool / f"{playbook['name']}.fault").touch()
        stack.enter_context(patch.object(socket, "gethostname", lambda: "controller"))
        stack.enter_context(patch.object(getpass, "getuser", lambda: "admin"))
        # Its record names the site's folders.
        stack.enter_context(patch("remediator.daemon.reload.record_load", lambda *_: None))
        hold_runs(stack, held, released)
        assert site.run("pause", "--playbook", "paused", "--reason", "kept").code == 0
        stack.enter_context(site.daemon())
        stack.callback(released.set)
        play(site, held)
        kept = {
            "databases": dumps(site, url),
            "spool": {path.name: path.read_text() for path in spool.iterdir()},
            "groups": groups,
            "settings": SETTINGS | {"audit": {"keys": [Signer(folder / "state").public_key]}},
        }
    text = json.dumps(kept, indent=1)
    for each in (*private, endpoint.password):
        assert each not in text, re.findall(f".{{0,80}}{re.escape(each)}.{{0,80}}", text)[:3]
    for name in ("playbooks", "actions"):
        shutil.copytree(folder / name, KEPT / name, dirs_exist_ok=True)
    (KEPT / f"{kind}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    if sys.argv[1] in ("sqlite", "postgresql"):
        with tempfile.TemporaryDirectory() as scratch:
            make(Path(scratch), sys.argv[1])
    else:
        old = Path(sys.argv[1]).resolve()
        for kind in ("sqlite", "postgresql"):
            command = [old / ".venv/bin/python", Path(__file__).resolve(), kind]
            subprocess.run(command, cwd=old, env=os.environ | {"PYTHONPATH": str(old)}, check=True)
