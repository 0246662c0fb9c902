"""Takes a made-up incident through the engine, so that the first real one is as quick as the rest.

SQLAlchemy compiles each statement, and Pydantic builds each model, when it is first used. That
takes several times as long as the fix itself. Nothing is kept, because the one transaction is
rolled back, and nothing is sent, because this module has no way to reach a node.
"""

from contextlib import suppress
from dataclasses import replace

from remediator.config.inventory import Inventory, Node
from remediator.config.playbook import Playbook
from remediator.config.settings import Settings
from remediator.config.site import Site
from remediator.engine import takeover
from remediator.engine.advance import advance
from remediator.engine.run import Run, RunCache
from remediator.engine.too_many_keys import open_or_fold
from remediator.model.calls import Answer, MakePlans, Plans, Read, Reading, Request
from remediator.model.facts import Match, Sample
from remediator.model.plans import Plan, Result, Risk, Status
from remediator.store import calls, incidents, runs, shells
from remediator.store.database import Database, StoreError, Tx, time_of

# No real node's name ends with a space, so the made-up incident meets no real lock or history.
_NODE = "warm-up "
_SETTINGS = {"policy": {"mode": "act"}, "guards": {"at_once": 10**6, "breaker": {"min": 10**6}}}
_PLAYBOOK = {
    "name": "warm-up",
    "probes": {"fault": {"script": "1"}},
    "trigger": {"probe": "fault", "above": 0},
    "steps": [
        {
            "action": "powershell",
            "with": {"script": "1", "parameters": {"Name": "{{ node.name }}"}},
            "risk": "low",
        }
    ],
    "verify": {"probe": "fault", "below": 1},
}


class _RollBack(Exception):
    pass


def warm_up(db: Database, site: Site) -> None:
    """Call this once, before nodes are watched. A pause of all changes cuts it short."""
    playbook = Playbook.model_validate(_PLAYBOOK)
    made_up = replace(
        site,
        settings=Settings.model_validate(_SETTINGS),
        inventory=Inventory({_NODE: Node(name=_NODE, address="invalid")}),
        playbooks={playbook.name: playbook},
    )
    with suppress(_RollBack, StoreError), db.write() as tx:
        _fix(tx, made_up, playbook)
        shells.is_kept_for_changes(tx, "", "")
        shells.keep_for_changes(tx, "", "")
        raise _RollBack


def _fix(tx: Tx, site: Site, playbook: Playbook) -> None:
    [opened] = open_or_fold(tx, site, [Match(playbook.name, _NODE, _NODE, _NODE, time_of(tx))])
    id = incidents.ROWS.get(tx, id=opened).run
    assert id
    row, spec = takeover.claim(tx, site, runs.progress(tx, id), _NODE, in_command=False)
    cache = RunCache(spec)
    advance(run := Run(tx, site, row, cache))
    for kind in ("plan", "read", "apply", "read"):
        if not (call := calls.find(tx, run.calls.get(kind, ""))):
            return
        run = Run(tx, site, runs.progress(tx, id), cache)
        advance(run, call, _answer(run, call.request))


def _answer(run: Run, request: Request) -> Answer:
    if isinstance(request, MakePlans):
        [(_, call)] = request.calls
        plan = Plan(host=_NODE, call=call, script_hash="", status="change", risk=Risk.LOW)
        return Plans([run.site.bound(plan)])
    if isinstance(request, Read):
        [probe], fault = request.probes, 0 if run.state.changed else 1
        return Reading(run.now, _NODE, [Sample(_NODE, _NODE, probe.key, run.now, fault)])
    return Result(status=Status.APPLIED)
