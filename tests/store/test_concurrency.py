"""Transactions that race on real PostgreSQL, each on a connection of its own.

Each race is also run without the writers' lock, to show what that lock prevents. No node is asked:
the engine is handed its plans and results.
"""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial

import pytest
from sqlalchemy import event
from sqlalchemy.exc import IntegrityError

from remediator.approvals import votes
from remediator.config.settings import Settings
from remediator.ladder import guards
from remediator.model.calls import Plans
from remediator.model.plans import Plan, Result
from remediator.store import audit, chain, operations, pauses
from remediator.store.connect import connect
from tests.chaos.stepped import stepped
from tests.harness import TestSite, until
from tests.runs.playbooks import manual

RACERS = 4
NODES = [f"NODE{number}" for number in range(RACERS)]


class Race:
    """The worst order that the database allows.

    Each racer is held once it has read what it decides by. It goes on only when no other can,
    because each is held too, has finished, or is waiting for a lock in PostgreSQL.
    """

    def __init__(self, postgres, monkeypatch):
        self._postgres, self._monkeypatch = postgres, monkeypatch
        self._turn, self._local = threading.Lock(), threading.local()
        self.held, self._finished = set(), set()

    def run(self, racers, module, reading):
        """`reading` names the function in `module` after which a racer is held."""
        read, self._count = getattr(module, reading), len(racers)

        def read_and_hold(*arguments):
            found = read(*arguments)
            if vars(self._local).pop("is_fresh", False):
                self.held.add(threading.current_thread())
                until(self._goes_on)
            return found

        with self._monkeypatch.context() as patch, ThreadPoolExecutor(len(racers)) as threads:
            patch.setattr(module, reading, read_and_hold)
            return list(threads.map(self._race, racers))

    def _race(self, racer):
        self._local.is_fresh = True
        try:
            return racer()
        finally:
            self._finished.add(racer)

    def _goes_on(self):
        with self._turn:
            blocked = self._postgres.ask("SELECT DISTINCT pid FROM pg_locks WHERE NOT granted")
            if len(self.held) + len(self._finished) + len(blocked) < self._count:
                return False
            self.held.remove(threading.current_thread())
            return True


@pytest.fixture
def race(postgres, monkeypatch):
    return Race(postgres, monkeypatch)


@pytest.fixture(params=[True, False], ids=["with the lock", "without it"])
def locked(request):
    return request.param


@pytest.fixture
def site(postgres, tmp_path):
    logon = {"address": "127.0.0.1", "username": "nobody", "password": "unused"}
    inventory = {"nodes": {name: dict(logon) for name in NODES}}
    site = TestSite(tmp_path, inventory, manual(), database=postgres.new_database())
    yield site
    site.db.close()


@pytest.fixture
def controllers(site, locked):
    def without_lock(connection, cursor, statement, parameters, *_):
        return "SELECT 1" if "pg_advisory_xact_lock" in statement else statement, parameters

    def start(**limits):
        site.set(guards={"at_once": RACERS} | limits)
        started = [stack.enter_context(stepped(site, f"c{number}")) for number in range(RACERS)]
        for each in () if locked else started:
            event.listen(each.db.engine, "before_cursor_execute", without_lock, retval=True)
        return started

    with ExitStack() as stack:
        yield start


def plan_for(node, call):
    change = {"status": "change", "changes": ["Mark it."], "risk": "high"}
    return Plan(host=node, call=call, script_hash="", **change)


def ask(site, controller, node):
    """Bring a run as far as its request for approval."""
    controller.start(f"r-{controller.controller.id}", "fix", node)
    call = controller.next_call("plan")
    plan = controller.site.bound(plan_for(*call.request.calls[0]))
    controller.engine.answer(call, Plans([plan]))
    return site.pending()


def approve(site, controllers, nodes):
    """Each controller's next transaction then asks the guards and records the operation."""
    for controller, node in zip(controllers, nodes, strict=True):
        controller.vote(ask(site, controller, node))


def waiting(site):
    """What the runs that have no operation wait for, up to the first colon."""
    sent = {operation.run for operation in site.rows("operations")}
    return [run.waiting_for.partition(":")[0] for run in site.rows("runs") if run.id not in sent]


@pytest.mark.system
def test_one_run_gets_a_node_and_the_rest_wait_their_turn(site, controllers, race, locked):
    racers = controllers()
    approve(site, racers, NODES[:1] * RACERS)
    race.run([each.engine.tick for each in racers], guards, "check")
    # Without the lock the guard lets them all through, and only the table's key stops them.
    assert len(site.rows("operations")) == 1
    assert (waiting(site) == ["another run (one-at-a-time)"] * (RACERS - 1)) is locked


@pytest.mark.system
def test_no_more_nodes_are_changed_at_once_than_the_limit(site, controllers, race, locked):
    racers = controllers(at_once=2)
    approve(site, racers, NODES)
    race.run([each.engine.tick for each in racers], guards, "check")
    expected = (2, ["another run (at-once)"] * 2) if locked else (RACERS, [])
    assert (len(site.rows("operations")), waiting(site)) == expected


@pytest.mark.system
def test_a_budget_is_never_overspent(site, controllers, race, locked):
    def change(controller):
        controller.engine.tick()
        if controller.calls:
            controller.engine.answer(controller.next_call("apply"), Result(status="applied"))

    def all_have_ended():
        for each in racers:
            change(each)
        return not site.rows("runs", ended_at=None)

    racers = controllers(budgets={"powershell": {"max": 2, "per": "1h"}})
    approve(site, racers, NODES[:1] * RACERS)
    race.run([partial(change, each) for each in racers], guards, "check")
    until(all_have_ended)
    refused = [x["detail"]["guard"] for x in site.records("guard.refused")]
    expected = (2, ["budget"] * 2) if locked else (RACERS, [])
    assert (len(site.rows("operations")), refused) == expected


@pytest.mark.system
def test_a_pause_that_has_committed_is_never_passed(site, controllers, race, locked):
    def pause():
        until(lambda: race.held)
        with person.db.write() as tx:
            pauses.add(tx, guards.Pause("postmaster", "a race"))

    person, late, *racers = controllers()
    approve(site, [late, *racers], NODES[1:])
    race.run([pause, *(each.engine.tick for each in racers)], guards, "check")
    late.engine.tick()
    [paused], sent = site.records("pause.set"), site.records("operation.sent")
    assert [x["seq"] < paused["seq"] for x in sent] == [locked] * len(sent)
    assert 0 < len(sent) == RACERS - 1 - len(site.rows("runs", blocked_by="pause")) < RACERS - 1


@pytest.mark.system
def test_one_vote_closes_an_approval_and_the_rest_come_too_late(site, controllers, race, locked):
    racers = controllers()
    approval = ask(site, racers[0], NODES[0])
    choices = enumerate(zip(racers, ["approve", "deny"] * 2, strict=True))
    voters = [partial(each.vote, approval, f"voter{n}", choice) for n, (each, choice) in choices]
    replies = race.run(voters, votes, "objection")
    counted = (sum(reply.counted for reply in replies), len(site.rows("votes")))
    assert counted == ((1, 1) if locked else (RACERS, RACERS))
    assert len(site.records("approval.approved") + site.records("approval.denied")) == 1


@pytest.mark.system
def test_every_append_joins_one_audit_chain(site, controllers, race, locked):
    def append(controller):
        with suppress(IntegrityError), controller.db.write() as tx:
            audit.append(tx, "test", controller.controller.id)

    race.run([partial(append, each) for each in controllers()], audit, "head")
    # Without the lock they all follow the same record, and the table's key refuses the forks.
    check = chain.verify(site.records())
    assert (check.records, check.fault) == (RACERS if locked else 1, None)


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.system)])
def db(request, tmp_path):
    on_postgres = request.param == "postgresql"
    url = request.getfixturevalue("postgres").new_database() if on_postgres else None
    db = connect(Settings(state=tmp_path, database=url))
    yield db
    db.close()


@pytest.mark.parametrize(
    "second",
    [{"run": "r-1", "unit": "NODE1"}, {"run": "r-2", "unit": "NODE0"}],
    ids=["another attempt at the step", "another change on the target"],
)
def test_the_database_refuses_a_second_live_operation_until_the_first_has_stopped(db, second):
    def add(id, **about):
        times = {"sent_at": 0, "expires_at": 60}
        what = {"rung": 0, "step": 0, "action": "powershell", "host": "NODE0", "plan": {}}
        with db.write() as tx:
            operations.add(tx, id=id, **about, **what, **times)

    add("first", run="r-1", unit="NODE0")
    with pytest.raises(IntegrityError):
        add("second", **second)
    with db.write() as tx:
        operations.change(tx, "first", stopped_at=1)
    add("second", **second)
