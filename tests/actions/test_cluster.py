"""The fixes on a German two-node Exchange 2003 cluster."""

import math

import pytest

from remediator.lab.parts.cluster import Resource
from remediator.model.plans import Risk, Status
from tests.actions.served import MTA, SA, STORE, serve
from tests.remote.support import until

pytestmark = pytest.mark.slow

ATTENDANT = "Exchange System Attendant (EVS1)"


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serve("2003-cluster", tmp_path_factory.mktemp("site"), culture="de-DE") as served:
        yield served


@pytest.fixture
def site(served):
    return served.renewed()


def test_a_restart_goes_through_the_cluster_and_restores_only_what_was_online(site):
    lab = site.lab
    lab.mail.stall("restart", backlog=300)
    before = lab.cluster.online()
    plan = site.plan("service.restart", name=SA)
    assert plan.risk == Risk.HIGH
    assert "Information Store" in plan.changes[1]
    assert "POP3" not in plan.changes[1] and "Disk" not in plan.changes[1]
    assert not lab.journal

    assert site.apply(plan).status == Status.APPLIED
    assert site.journal()[0] == ("cluster", "offline", ATTENDANT)
    assert {(by, verb) for by, verb, _ in site.journal()[1:]} == {("cluster", "online")}
    assert lab.cluster.online() == before
    until(lambda: lab.mail.local == 0)


def test_a_restart_with_the_store_stuck_says_what_is_up_and_down_and_bars_a_move(site):
    site.services[STORE].stop_takes = math.inf
    summary = site.fail("service.restart", name=SA, timeout="300ms")
    up, down = summary.split("Up: ")[1].split("Down: ")
    assert down == "Exchange Information Store Instance (EVS1) (offline pending)."
    assert "Message Transfer Agent" in up
    site.lab.journal.clear()
    assert "offline pending" in site.refusal("cluster.move")


def test_a_resource_that_fails_to_start_does_not_keep_the_others_down(site):
    site.services[MTA].fails_to_start = True
    summary = site.fail("service.restart", name=SA)
    assert summary.endswith("Down: Exchange Message Transfer Agent Instance (EVS1) (failed).")


def test_clustered_services_are_never_stopped_behind_the_cluster(site):
    assert "behind the cluster's back" in site.refusal("service.restart", name="IISADMIN")
    assert "cluster.move" in site.refusal("service.restart", name="ClusSvc")
    site.lab.cluster.resource_of(SA).type = "Something Else"
    assert "no safe way" in site.refusal("service.restart", name=SA)


def test_a_passive_node_starts_nothing_and_has_no_queue(site):
    site.lab.cluster.move("EXCH02")
    assert "on EXCH02" in site.plan("service.start", name=SA).reason
    assert "on EXCH02" in site.refusal("service.restart", name=SA)
    assert site.sample("queue.local").value is None
    owner = site.sample("cluster.owner")
    assert (owner.value, owner.detail) == (0, "EXCH02")
    assert site.plan("cluster.move").status == "nothing_to_do"


def test_a_clustered_service_is_started_through_the_cluster(site):
    site.do("service.start", name="POP3Svc")
    assert site.journal() == [("cluster", "online", "POP3 Virtual Server Instance 1 (EVS1)")]
    assert site.plan("service.start", name="POP3Svc").status == "nothing_to_do"


def test_a_move_cures_a_fault_of_the_node(site):
    lab = site.lab
    lab.mail.stall("failover", backlog=300)
    lab.cluster.move_takes = 0.3
    lab["EXCH01"].locks.start_backup()
    before = lab.cluster.online()
    assert site.sample("queue.local").value >= 300
    plan = site.plan("cluster.move")
    assert (plan.data["from"], plan.data["to"], plan.undo) == ("EXCH01", "EXCH02", [])
    assert "beremote" in plan.notes[-1]

    assert site.apply(plan).status == Status.APPLIED
    assert site.journal() == [("cluster", "move", "EVS1")]
    assert (site.fleet.owner("mail"), lab.cluster.online()) == ("EXCH02", before)
    until(lambda: site.sample("queue.local", on="EXCH02").value == 0)


@pytest.mark.parametrize(
    ("arrange", "parameters", "why"),
    [
        (lambda c: c.nodes.update(EXCH02="down"), {}, "EXCH02 is down"),
        (lambda c: c.nodes.update(EXCH02="paused"), {}, "EXCH02 is paused"),
        (lambda c: c.resources["Disk S:"].barred.add("EXCH02"), {}, "possible owner of Disk S:"),
        (lambda c: c.nodes.update(EXCH03="up"), {"target": "exch03"}, "not in the inventory"),
        (lambda c: None, {"avoid": ["exch02"]}, "EXCH02 is to be avoided"),
        (lambda c: None, {"target": "*"}, "* is not a node"),
        (lambda c: [c.take_offline(each) for each in c.resources.values()], {}, "is offline"),
    ],
)
def test_a_move_is_refused_with_its_reason(site, arrange, parameters, why):
    arrange(site.lab.cluster)
    assert why in site.refusal("cluster.move", **parameters)


def test_a_node_that_runs_another_virtual_server_is_not_chosen(site):
    site.lab.cluster.neighbour = "EXCH02"
    assert "already runs the Exchange virtual server EVS2" in site.refusal("cluster.move")
    assert site.plan("service.restart", name=SA).data["resource"] == ATTENDANT


def test_a_move_by_an_administrator_makes_the_plan_stale(site):
    plan = site.plan("cluster.move")
    site.lab.cluster.move("EXCH02")
    assert site.apply(plan).status == Status.STALE
    assert not site.lab.journal


def test_a_group_that_arrives_offline_is_brought_online(site):
    site.lab.cluster.add(Resource('Share "A" \\ O\'Neil', "File Share"))
    before = site.lab.cluster.online()
    site.lab.cluster.arrives_offline = True
    site.do("cluster.move")
    assert site.lab.cluster.online() == before


def test_a_move_that_ends_with_the_group_offline_fails(site):
    site.lab["EXCH02"].services[SA].fails_to_start = True
    summary = site.fail("cluster.move")
    assert "EVS1 is on EXCH02" in summary
    assert f"{ATTENDANT} (failed)" in summary.split("Down: ")[1]


def test_tracking_is_switched_for_the_virtual_server_alone_and_undone(site):
    lab = site.lab
    lab.mail.slow_lookups(backlog=300)
    plan = site.plan("tracking.set", enabled=False)
    assert plan.risk == Risk.MEDIUM
    assert "The Exchange organization is in mixed mode." in plan.notes
    assert site.apply(plan).status == Status.APPLIED
    assert site.journal() == [("directory", "tracking off", "EVS1")]
    until(lambda: site.sample("queue.remote").value == 0)

    again = site.plan("tracking.set", enabled=False)
    assert (again.status, again.undo) == ("nothing_to_do", [])
    (undo,) = plan.undo
    site.do(undo.action, **undo.parameters)
    assert lab.mail.tracking


def test_a_counter_that_is_gone_is_unknown_and_not_zero(site):
    site.lab.mail.readable = False
    sample = site.sample("queue.local")
    assert sample.value is None
    assert "cannot be read" in sample.detail
