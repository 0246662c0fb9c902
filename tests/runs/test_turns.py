"""A run taken turn by turn, so that something can happen between two of them."""

import time
from types import SimpleNamespace

import pytest
from remediator.daemon.chores import Chores
from remediator.engine.turns import take_turn

from remediator.config.load import load_site
from remediator.engine.opening import open_incident
from remediator.engine.run import Controller, Run
from remediator.ladder.spec import Operator, spec_for
from remediator.ladder.state import State
from remediator.model.facts import Match, Sample
from remediator.remote.fleet import Fleet
from remediator.store import runs
from tests.runs.playbooks import MARK, manual, marks, step, watched


@pytest.fixture
def begin(site):
    with Fleet(load_site(site.config)) as fleet:

        def begin(*steps):
            site.add(manual(*steps))
            loaded = load_site(site.config)
            about = {"id": "r-1", "kind": "manual", "operator": Operator(name="postmaster")}
            spec = spec_for(
                loaded, loaded.playbook("fix"), loaded.inventory.node("PRINT01"), **about
            )
            with site.db.write() as tx:
                runs.create(tx, spec)
                stint = runs.claim(tx, spec.id, "here")
            return Run(Controller("here", loaded, site.db, fleet), spec, stint)

        yield begin


def up_to(move, run, state=None):
    state = state or State()
    while state.move != move:
        state = State.model_validate(take_turn(run, state).as_json())
    return state


def test_a_policy_tightened_while_a_plan_waits_its_turn_binds_it(site, begin):
    run = begin(step(risk="low"))
    cleared = up_to("apply", run)
    site.set(policy={"unattended": "none"})
    run.controller.site = load_site(site.config)
    assert (up_to("end", run, cleared).outcome, marks(site)) == ("blocked", 0)


@pytest.mark.parametrize(
    ("readings", "ending"), [([], ("resolved", 1)), ([1.0], ("nothing_to_do", 0))]
)
def test_a_schedule_acts_on_a_healthy_node_unless_a_fault_was_part_of_it(site, readings, ending):
    site.add(watched(step(risk="low"), trigger={"schedule": "0 3 * * *"}))
    site.set(policy={"mode": "act"})
    loaded, now = load_site(site.config), time.time()
    about = {"target": "PRINT01", "node": "PRINT01", "probe": "fault", "time": now}
    samples = tuple(Sample(**about, value=value) for value in readings)
    found = {"samples": samples, "scheduled": True, "routine": not samples}
    match = Match("fix", "PRINT01", "", "PRINT01", now, **found)
    with site.db.write() as tx:
        _, id = open_incident(tx, loaded, match)
        spec, stint = runs.spec_of(tx, id), runs.claim(tx, id, "here")
    with Fleet(loaded) as fleet:
        run = Run(Controller("here", loaded, site.db, fleet), spec, stint)
        assert (up_to("end", run).outcome, marks(site)) == ending


def test_a_step_whose_timeout_cannot_be_read_fails_before_it_is_recorded(site, begin):
    run = begin(step("param($Folder) 'soon'", id="a", risk="low"), step(risk="low"))
    steps = run.spec.rungs[0].steps
    steps[1] = steps[1].model_copy(update={"timeout": "{{ steps.a.output }}"})
    assert (up_to("end", run).outcome, len(site.rows("operations"))) == ("failed", 1)


def test_a_run_ends_though_a_script_fails_with_text_that_postgresql_refuses(site, begin):
    run = begin(step(f"{MARK}; throw ('bad' + [char]0 + 'text')", risk="low"))
    assert take_turn(run, up_to("end", run)) is None
    [ended] = site.rows("runs")
    assert (ended.outcome, site.rows("locks")) == ("failed", [])
    assert "bad\ufffdtext" in ended.reason


def test_a_daemon_takes_up_its_own_dropped_run_though_the_lease_has_moved(begin):
    """The lease's new holder leaves alone the runs of a daemon that is alive."""
    run, taken = begin(step()), []
    executor = SimpleNamespace(take=lambda id, after_stint: taken.append(id))
    Chores(run.controller, executor, is_mine=lambda scope: False).take_runs()
    assert taken == [run.spec.id]
