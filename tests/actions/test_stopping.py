"""`service.stop`, `process.stop` and `iis.pool_recycle`."""

import math

import pytest

from remediator.lab.parts.cluster import Resource
from remediator.lab.parts.services import Service
from remediator.model.plans import Call, Status
from tests.actions.served import MTA, SA, STORE, serve

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def served_web(tmp_path_factory):
    with serve("web", tmp_path_factory.mktemp("site"), culture="fi-FI") as served:
        yield served


@pytest.fixture(scope="module")
def served_cluster(tmp_path_factory):
    with serve("2003-cluster", tmp_path_factory.mktemp("site")) as served:
        yield served


@pytest.fixture
def web(served_web):
    return served_web.renewed()


@pytest.fixture
def cluster(served_cluster):
    return served_cluster.renewed()


def undo(site, calls):
    for call in calls:
        if (plan := site.fleet.plan(site.node, call)).status != "nothing_to_do":
            assert site.apply(plan).status == Status.APPLIED


def started(calls):
    assert {call.action for call in calls} == {"service.start"}
    return [call.parameters["name"] for call in calls]


def test_a_service_stops_after_its_dependents_and_the_undo_starts_those_that_ran(web):
    web.services.add(Service("Idle", "Idle", needs=["WAS"], state="Stopped"))
    before, plan = web.services.running(), web.plan("service.stop", name="was")
    assert web.apply(plan).status == Status.APPLIED
    assert [name for _, _, name in web.journal()] == ["W3SVC", "WAS"]
    assert web.plan("service.stop", name="WAS").status == "nothing_to_do"
    assert started(plan.undo) == ["WAS", "W3SVC"]
    undo(web, plan.undo)
    assert web.services.running() == before


def test_a_stop_that_hangs_is_undone_only_as_far_as_it_got(web):
    web.services["W3SVC"].stop_takes = math.inf
    result = web.apply(web.plan("service.stop", name="WAS", timeout="300ms"))
    assert result.status == Status.FAILED
    assert result.summary.endswith("Up: WAS. Down: W3SVC (StopPending).")
    assert started(result.undo) == ["W3SVC"]


def test_a_disabled_service_is_stopped_and_the_plan_says_that_it_stays_so(web):
    web.services["W3SVC"].start_mode = "Disabled"
    plan = web.plan("service.stop", name="WAS")
    assert "W3SVC is disabled, so the undo cannot start it again." in plan.changes
    assert started(plan.undo) == ["WAS"]


def test_services_that_are_not_stopped(web):
    assert "by which Remediator reaches WEB01" in web.refusal("service.stop", name="WinRM")
    assert "no service named W*" in web.refusal("service.stop", name="W*")
    web.services["W3SVC"].start_takes = math.inf
    web.services["W3SVC"].become("Start Pending")
    assert "W3SVC is in the state StartPending" in web.refusal("service.stop", name="WAS")


def test_a_clustered_service_goes_offline_through_the_cluster_and_comes_back_whole(cluster):
    before, plan = cluster.lab.cluster.online(), cluster.plan("service.stop", name=SA)
    assert cluster.apply(plan).status == Status.APPLIED
    assert not cluster.services.running() & {SA, STORE, MTA}
    assert cluster.plan("service.stop", name=SA).status == "nothing_to_do"
    undo(cluster, plan.undo)
    assert cluster.lab.cluster.online() == before
    assert {(by, verb) for by, verb, _ in cluster.journal()} == {
        ("cluster", "offline"),
        ("cluster", "online"),
    }


def test_clustered_services_that_are_not_stopped(cluster):
    assert "out of its cluster" in cluster.refusal("service.stop", name="ClusSvc")
    assert "behind the cluster's back" in cluster.refusal("service.stop", name="IISADMIN")
    passive = cluster.fleet.plan("EXCH02", Call(action="service.stop", parameters={"name": SA}))
    assert passive.status == "nothing_to_do"
    store = cluster.lab.cluster.resource_of(STORE).name
    cluster.lab.cluster.add(Resource("Share", "File Share", [store]))
    assert "Share would go offline" in cluster.refusal("service.stop", name=STORE)


def test_a_service_behind_a_gateway_is_stopped(tmp_path):
    with serve("2000", tmp_path) as site:
        site.do("service.stop", name=SA)
        assert [name for _, _, name in site.journal()] == [STORE, MTA, SA]


def test_only_the_chosen_processes_end(web):
    processes = web.server.processes
    first, second = processes.start("report"), processes.start("report")
    kept = [processes.start("report", user=r"LAB\other"), processes.start("reporter")]
    assert web.do("process.stop", name="Report.EXE", id=second.pid).summary == (
        f"Ended report (PID {second.pid})."
    )
    assert first in processes.running
    web.do("process.stop", name="report", user="helpdesk")
    assert [x for x in processes.running if x.name.startswith("report")] == kept
    assert web.plan("process.stop", name="report", id=kept[1].pid).status == "nothing_to_do"
    assert web.plan("process.stop", name="report", id=0).status == "nothing_to_do"


def test_a_process_that_took_the_planned_id_is_left_alone(web):
    processes = web.server.processes
    planned = processes.start("report")
    plan = web.plan("process.stop", name="report")
    processes.running.remove(planned)
    processes.start("report", pid=planned.pid).started = planned.started + 1
    assert (web.apply(plan).status, web.journal()) == (Status.STALE, [])


def test_one_process_that_cannot_be_ended_does_not_spare_the_rest(web):
    stubborn, other = (web.server.processes.start("report") for _ in range(2))
    stubborn.endable = False
    summary = web.fail("process.stop", name="report")
    assert f"Could not end report (PID {stubborn.pid})" in summary
    assert f"Ended report (PID {other.pid})" in summary


@pytest.mark.parametrize(
    ("parameters", "why"),
    [
        ({"name": "lsass"}, "Windows needs it"),
        ({"name": "System"}, "Windows needs it"),
        ({"name": "wsmprovhost.exe"}, "may be Remediator's own"),
        ({"name": "spoolsv"}, "hosts the service Spooler"),
        ({"name": "guard"}, "marked it as critical"),
        ({"name": "report"}, "6 processes of report match, and `max` is 5"),
        ({"name": "report", "max": 101}, "from 1 to 100"),
        ({"name": "rep*"}, "no wildcard"),
    ],
)
def test_processes_that_are_not_ended(web, parameters, why):
    web.server.processes.start("guard").critical = True
    for _ in range(6):
        web.server.processes.start("report")
    assert why in web.refusal("process.stop", **parameters)


def test_a_pool_is_recycled_only_while_it_is_started(web):
    assert "Cannot read the application pool blog" in web.refusal("iis.pool_recycle", name="blog")
    web.do("iis.pool_recycle", name="shop")
    assert web.journal() == [("iis", "recycle", "shop")]
    web.server.iis.pools["shop"].keeps_failing = True
    assert "is now Stopped" in web.fail("iis.pool_recycle", name="shop")
    assert "use iis.pool_start" in web.plan("iis.pool_recycle", name="shop").reason
