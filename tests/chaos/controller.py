"""The real daemon, which asks the campaign for leave around each phase, commit and call on a node.

Its waits for a dead peer and for an operation to expire are shorter, so that faults come faster.
"""

import os
import socket
import uuid
from contextlib import contextmanager
from functools import partial

from sqlalchemy.exc import OperationalError

from remediator.cli import main
from remediator.daemon import daemon
from remediator.daemon.daemon import Daemon
from remediator.engine import advance, applying, ending, rollouts
from remediator.engine.controller import Controller
from remediator.ladder import state_machine
from remediator.remote import operation
from remediator.store import audit, controllers
from remediator.store.database import Database
from remediator.watch import monitor

PRESUMED_DEAD = 5.0
EXPIRY = 20.0
CUT = b"!"
"""The campaign's answer when the connection to the database is to break here."""
STARTED = "round"
"""Reported like a phase, but never struck."""

CALLS = {
    "plan": "ask-plan",
    "read": "read",
    "inquire": "inquire",
    "apply": "send",
    "diagnose": "ask-diagnosis",
    "collect": "collect",
}
# A commit is named after the first of these that it has an audit record of.
COMMITS = {
    "operation.sent": "commit-operation",
    "operation.": "commit-result",
    "incident.opened": "commit-incident",
    "approval.asked": "commit-request",
    "rollout.batch": "commit-batch",
    "": "commit",
}
# A rollout is not advanced through `advance.PHASES`.
ROLLOUT_PHASES = {"_plan": "rollout-plan", "_approve": "rollout-approve", "_begin_batch": "batch"}
NO_PLACE = "-"
_places = {}
"""Where each run was when it last entered a phase."""


def place_of(spec, state):
    """Such as `WEB01:steps:2` for a third step, or `web:rollout:1` after a first batch."""
    if spec.rollout:
        return f"{spec.target}:rollout:{state.batches}"
    part = "dry-run" if spec.dry_run else spec.rung(state.rung).part or "steps"
    return f"{spec.target}:{part}:{state.item - 1 if state.putting_back else state.step}"


def report(port, moment, phase, place=NO_PLACE):
    with socket.create_connection(("127.0.0.1", port)) as campaign:
        campaign.sendall(f"{os.getpid()} {moment} {phase} {place}\n".encode())
        if campaign.recv(1) == CUT:
            raise OperationalError("COMMIT", None, ConnectionResetError("cut by the campaign"))


def around(tell, phase, function, find_place=lambda *_, **__: NO_PLACE):
    def reported(*arguments, **keywords):
        place = find_place(*arguments, **keywords)
        tell("before", phase, place)
        result = function(*arguments, **keywords)
        tell("after", phase, place)
        return result

    return reported


def around_phase(tell, phase, function):
    """Only as it begins and ends: a phase that waits is entered again for every reading."""
    begun = set()

    def reported(run):
        if (transition := (run.spec.id, run.state.transition)) not in begun:
            begun.add(transition)
            tell("before", phase, _places[run.spec.id])
        if fact := function(run):
            tell("after", phase, _places[run.spec.id])
        return fact

    return reported


def noting_place(run_phase):
    def noted(run):
        _places[run.spec.id] = place_of(run.spec, run.state)
        return run_phase(run)

    return noted


def around_calls(tell, make_call):
    def reported(controller, call):
        # Routine readings are so many that they would draw most of the faults.
        if call.kind == "read" and not call.request.urgent:
            return make_call(controller, call)
        place = _places.get(call.run, NO_PLACE)
        return around(tell, CALLS[call.kind], make_call, lambda *_: place)(controller, call)

    return reported


def around_commits(tell, write, append):
    """Those that record something about a run or an incident."""

    def noted(tx, kind, summary, **fields):
        if fields.get("run") or fields.get("incident"):
            tx.info["recorded"].append(kind)
        return append(tx, kind, summary, **fields)

    @contextmanager
    def reported(db, *arguments, **keywords):
        with write(db, *arguments, **keywords) as tx:
            kinds = tx.info["recorded"] = []
            yield tx
            names = (COMMITS[x] for x in COMMITS if any(kind.startswith(x) for kind in kinds))
            if phase := next(names, None):
                tell("before", phase)
        if phase:
            tell("after", phase)

    return reported, noted


def serve(config, port, receipts, most_plans):
    with config.with_name("controllers.log").open("ab") as log:
        os.dup2(log.fileno(), 2)
    controllers.BEAT, controllers.PRESUMED_DEAD, applying.EXPIRY = 1.0, PRESUMED_DEAD, EXPIRY
    state_machine.MOST_PLANS = most_plans
    tell = partial(report, port)
    daemon.warm_up = lambda *_: None  # Its made-up run would draw faults that test nothing.
    advance._run_phase = noting_place(advance._run_phase)
    for phase, function in advance.PHASES.items():
        advance.PHASES[phase] = around_phase(tell, phase, function)
    for name, phase in ROLLOUT_PHASES.items():
        function = getattr(rollouts, name)
        reported = around(tell, phase, function, lambda run, *_: place_of(run.spec, run.state))
        setattr(rollouts, name, reported)
    monitor.open_or_fold = around(tell, "open", monitor.open_or_fold)
    Daemon._round = around(tell, STARTED, Daemon._round)
    ending.end = around(tell, "end", ending.end, lambda _, spec, state: place_of(spec, state))
    Controller.make_call = around_calls(tell, Controller.make_call)
    Database.write, audit.append = around_commits(tell, Database.write, audit.append)
    if not receipts:
        real = operation._receipt
        operation._receipt = lambda *given: real(*given) | {"Receipt": f"{uuid.uuid4()}.receipt"}
    main(["daemon", "--config", str(config)])
