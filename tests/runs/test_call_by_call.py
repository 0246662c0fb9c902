"""A run taken call by call, so that something can happen between two of them."""

import threading
import time

import pytest
from sqlalchemy import update

from remediator.engine import advance, ending
from remediator.engine.engine import Engine
from remediator.ladder.spec import Operator
from remediator.ladder.specs import spec_for
from remediator.model.facts import Sample
from remediator.store import runs, tables
from remediator.store.database import new_id
from tests.harness import until
from tests.runs.playbooks import MARK, manual, marks, step, touch, watched


def test_a_policy_tightened_while_a_plan_waits_its_turn_binds_it(site, driven):
    site.add(manual(step(risk="low")))
    first, second = driven.by_hand(), driven.by_hand()
    driven.until(lambda: site.records("run.waiting"))
    site.set(policy={"unattended": "none"})
    driven.reload()
    assert (driven.ended(first).outcome, driven.ended(second).outcome) == ("done", "blocked")
    assert marks(site) == 1


def test_a_quorum_raised_after_the_vote_is_asked_for(site, driven):
    site.add(manual())
    driven.by_hand(waits=True)
    driven.pending()
    site.answer("approve")
    site.set(policy={"quorum": {"high": 2}})
    driven.reload()
    assert (driven.pending().quorum, marks(site)) == (2, 0)


@pytest.mark.parametrize(
    ("readings", "ending"), [([], ("resolved", 1)), ([1.0], ("nothing_to_do", 0))]
)
def test_a_schedule_acts_on_a_healthy_node_unless_a_fault_was_part_of_it(
    site, driven, readings, ending
):
    site.add(watched(step(risk="low"), trigger={"schedule": "0 3 * * *"}))
    site.set(policy={"mode": "act"})
    about = {"target": "PRINT01", "node": "PRINT01", "probe": "fault", "time": time.time()}
    samples = tuple(Sample(**about, value=value) for value in readings)
    _, id = driven.incident(samples=samples, scheduled=True, routine=not samples)
    assert (driven.ended(id).outcome, marks(site)) == ending


def test_a_step_whose_timeout_cannot_be_read_fails_before_it_is_recorded(site, driven):
    site.add(manual(step("param($Folder) 'soon'", id="a", risk="low"), step(risk="low")))
    id = driven.by_hand()
    with site.db.write() as tx:
        spec = runs.spec_of(tx, id).as_stored()
        spec["rungs"][0]["steps"][1]["timeout"] = "{{ steps.a.output }}"
        runs.change(tx, id, spec=spec)
    driven.engine.take(id, epoch=1)
    assert (driven.ended(id).outcome, len(site.rows("operations"))) == ("failed", 1)


def test_a_run_ends_though_a_script_fails_with_text_that_postgresql_refuses(site, driven):
    site.add(manual(step(f"{MARK}; throw ('bad' + [char]0 + 'text')", risk="low")))
    ended = driven.ended(driven.by_hand())
    assert (ended.outcome, site.rows("locks")) == ("failed", [])
    assert "bad\ufffdtext" in ended.reason


def test_a_daemon_goes_on_with_its_own_run_though_the_lease_has_moved(site, driven):
    """The lease's new holder leaves alone the runs of a daemon that is alive."""
    site.add(manual(step(risk="low")))
    id = driven.by_hand()
    driven.calls.clear()
    driven.engine = Engine(driven.controller, driven.calls.append, lambda unit: False)
    assert (driven.ended(id).outcome, marks(site)) == ("done", 1)


def test_an_operation_that_its_controller_never_sent_is_voided_and_made_afresh(site, driven):
    site.add(manual())
    id = driven.by_hand(yes=True)
    [frozen] = driven.until(lambda: [call for call in driven.calls if call.kind == "apply"])
    driven.calls.clear()
    driven.engine.take(id, epoch=1)
    assert driven.ended(id).outcome == "done"
    late = driven.controller.fleet.apply(frozen.request.operation, timeout=120, first=True)
    driven.engine.answer(frozen, late)
    assert [x.result["status"] for x in site.rows("operations")] == ["not_sent", "applied"]
    assert (late.status, marks(site), len(site.rows("approvals"))) == ("not_sent", 1, 1)


def test_a_waiting_run_holds_no_thread_and_status_says_what_it_waits_for(site):
    site.add(manual())
    with site.daemon() as daemon:
        engine_threads = threading.active_count()
        about = {"site": daemon.controller.site, "db": site.db}
        ids = [start_by_hand(**about) for _ in range(150)]
        until(lambda: len(site.rows("approvals", state="pending")) == len(ids))
        assert threading.active_count() < engine_threads + 100
        [approval] = site.rows("approvals", run=ids[0])
        assert f"{ids[0]} is waiting for an answer to {approval.id}" in site.run("status").out
        listed = site.run("status", "--json").json["runs"]
        assert all(run["waiting_for"].startswith("an answer to a-") for run in listed)


def start_by_hand(site, db):
    about = {"id": new_id("r"), "kind": "manual", "operator": Operator(name="me", waits=True)}
    spec = spec_for(site, site.playbook("fix"), site.inventory.node("PRINT01"), **about)
    with db.write() as tx:
        runs.create(tx, spec)
    return spec.id


def fail_in(monkeypatch, phase):
    def broken(run):
        raise ZeroDivisionError("a fault of ours")

    monkeypatch.setitem(advance.PHASES, phase, broken)


def test_a_run_that_keeps_crashing_is_tried_less_and_less_often(site, driven, monkeypatch):
    fail_in(monkeypatch, "guard")
    site.add(manual(step(risk="low")))
    now = time.time()
    monkeypatch.setattr(site.db.sources, "clock", lambda: now)
    id, waits = driven.by_hand(), []
    for failures in range(1, ending.MOST_FAILURES):
        [run] = driven.until(lambda n=failures: site.rows("runs", id=id, failures=n))
        driven.engine.tick()
        assert (driven.calls, "a fault of ours" in run.waiting_for) == ([], True)
        waits.append(round(run.wake_at - now))
        now = run.wake_at
    assert (waits, driven.ended(id).outcome) == ([1, 2, 4, 8], "failed")
    assert [x.partition("\n")[0] for x in site.notices()] == ["Set aside: fix on PRINT01"]


@pytest.mark.parametrize("harm", ["its row cannot be read", "its table refuses it"])
def test_a_run_that_is_set_aside_frees_its_node(site, driven, monkeypatch, harm):
    monkeypatch.setattr(ending, "LONGEST_RETRY", 0.01)
    site.add(watched(step(risk="low")))
    site.set(policy={"mode": "act"})
    touch(site, "fault")
    _, id = driven.incident()
    driven.until(lambda: site.rows("locks"))
    with site.db.write() as tx:
        if harm == "its row cannot be read":
            tx.execute(update(tables.runs).values(state={"move": "sideways"}))
        else:
            tx.exec_driver_sql(
                "CREATE TRIGGER no BEFORE INSERT ON operations BEGIN SELECT RAISE(FAIL, 'no'); END"
            )
    assert (driven.ended(id).outcome, site.rows("locks"), marks(site)) == ("failed", [], 0)
    assert site.rows("incidents")[0].outcome == "failed"
    assert "Set aside" in site.notices()[-1]


def test_a_request_that_has_lapsed_is_not_carried_out_by_a_daemon_that_starts(site, driven):
    site.add(manual(step(risk="low")))
    driven.reload()
    id = start_by_hand(driven.controller.site, site.db)
    site.db.sources.clock = lambda: time.time() + 86400
    assert (driven.ended(id).reason, marks(site)) == ("No daemon took it up in time.", 0)


def test_runs_that_nobody_holds_do_not_starve_a_commands_own(site, driven):
    site.add(manual())
    driven.engine = Engine(driven.controller, driven.calls.append)
    id = driven.by_hand(waits=True)
    driven.pending()
    for _ in range(120):
        start_by_hand(driven.controller.site, site.db)
    site.answer("approve")
    assert driven.ended(id).outcome == "done"
