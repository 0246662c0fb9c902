"""A DAG of four members. EXCH02 is in the site Recovery, and no member has every database.

In order of preference, DB1 is on members 1, 3 and 2, DB2 on 1, 2 and 4, and DB3 on 1, 4 and 3.
DB4 is active on member 3.
"""

import time

import pytest

from remediator.model.plans import Status
from tests.actions.served import serve

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serve("2019-dag-two-sites", tmp_path_factory.mktemp("site"), culture="fi-FI") as served:
        yield served


@pytest.fixture
def site(served):
    return served.renewed()


def active(lab):
    return [database.active for database in lab.databases.values()]


def member(name, **settings):
    return lambda lab: vars(lab[name].management.databases).update(settings)


def copy(database, name, **settings):
    return lambda lab: vars(lab.databases[database].copies[name]).update(settings)


def test_each_database_goes_to_its_preferred_copy_in_the_same_site(site):
    plan = site.plan("cluster.move")
    assert plan.changes == [
        f"Move the active copy of the database {database} from EXCH01 to {to} "
        f"(activation preference {preference}, in the same site)."
        for database, to, preference in [
            ("DB1", "EXCH03", 2),
            ("DB2", "EXCH04", 3),
            ("DB3", "EXCH04", 2),
        ]
    ]
    # Queues move all the time, and must not make the plan stale.
    site.lab.databases["DB1"].copies["EXCH03"].copy_queue = 3
    assert site.apply(plan).status == Status.APPLIED
    assert active(site.lab) == ["EXCH03", "EXCH04", "EXCH04", "EXCH03"]


@pytest.mark.parametrize(
    ("arrange", "why"),
    [
        (copy("DB3", "EXCH04", status="Failed"), "has a copy of DB3 that is Failed"),
        (copy("DB3", "EXCH04", lag_days=7), "has a lagged copy of DB3"),
        (copy("DB3", "EXCH04", activation_suspended=True), "whose activation is suspended"),
        (member("EXCH04", activation_policy="Blocked"), "is blocked"),
        (member("EXCH04", most_active=1), "MaximumActiveDatabases"),
        (lambda lab: lab.mail_servers.pop("EXCH04"), "could not be asked"),
    ],
)
def test_an_unfit_copy_is_passed_over_and_the_plan_says_why(site, arrange, why):
    arrange(site.lab)
    plan = site.plan("cluster.move")
    assert plan.data["targets"]["DB3"] == "EXCH03"
    (note,) = [note for note in plan.notes if note.startswith("DB3 ")]
    assert "EXCH04" in note and why in note


def test_the_other_site_is_the_last_resort_and_is_named(site):
    plan = site.plan("cluster.move", avoid=["exch03"])
    assert plan.data["targets"] == {"DB1": "EXCH02", "DB2": "EXCH04", "DB3": "EXCH04"}
    assert plan.changes[0].endswith("EXCH02 (activation preference 3, in another site, Recovery).")
    site.lab["EXCH02"].management.databases.activation_policy = "IntrasiteOnly"
    reason = site.refusal("cluster.move", avoid=["exch03"])
    assert "DB1" in reason and "EXCH02 takes databases only from its own site" in reason


def test_a_target_takes_all_the_databases_or_none(site):
    reason = site.refusal("cluster.move", target="EXCH02")
    assert "EXCH02 has no copy of DB3" in reason and "Leave out `target`" in reason
    assert "not a node of this cluster" in site.refusal("cluster.move", target="EXCH99")
    del site.lab.databases["DB3"]
    site.do("cluster.move", target="exch02")
    assert active(site.lab) == ["EXCH02", "EXCH02", "EXCH03"]


def test_a_failure_says_where_every_database_is(site):
    site.lab.databases["DB2"].copies["EXCH04"].mounts = False
    summary = site.fail("cluster.move", timeout="200ms")
    assert summary.endswith("Up: DB3 on EXCH01, DB1 on EXCH03. Down: DB2 on EXCH04 (Dismounted).")


def test_the_plan_says_that_exchange_will_move_the_databases_back(site):
    plan = site.plan("cluster.move")
    assert "Exchange will move DB1, DB2, DB3 back to EXCH01 within 60 minutes" in plan.notes[0]
    assert "-DatabaseCopyAutoActivationPolicy Blocked" in plan.notes[0]
    assert "within 60 minutes" in site.apply(plan).summary
    with site.lab.lock:
        site.lab["EXCH01"].management.databases.tick(time.time() + 3600)
    assert active(site.lab) == ["EXCH01", "EXCH01", "EXCH01", "EXCH03"]


def test_a_database_that_prefers_a_third_member_will_move_on_to_it(site):
    copies = site.lab.databases["DB1"].copies
    site.lab.databases["DB1"].copies = {x: copies[x] for x in ("EXCH02", "EXCH03", "EXCH01")}
    assert "Exchange will move DB1 on to EXCH02 within" in site.plan("cluster.move").notes[1]


@pytest.mark.parametrize("settings", [{"move_frequency": None}, {"activation_policy": "Blocked"}])
def test_nothing_is_said_of_moving_back_where_exchange_will_not(site, settings):
    member("EXCH01", **settings)(site.lab)
    plan = site.plan("cluster.move")
    assert plan.status == "change"
    assert not any("Exchange will move" in note for note in plan.notes)
