"""`node.reboot` and its probes, on servers that really go away and come back."""

import math
import time

import pytest

from remediator.engine import rebooting
from remediator.lab.parts.cluster import Resource
from remediator.lab.parts.services import Service
from remediator.lab.world import Lab
from remediator.model.plans import Binding, Call, Result, Risk, Status
from tests.actions.served import serve
from tests.harness import TestSite, until
from tests.remote.support import operation

pytestmark = pytest.mark.slow


def served_fixture(profile, **options):
    @pytest.fixture(scope="module")
    def served(tmp_path_factory):
        with serve(profile, tmp_path_factory.mktemp("site"), **options) as served:
            yield served

    return served


served_web = served_fixture("web", culture="fi-FI")
served_2003 = served_fixture("2003-cluster")
served_dag = served_fixture("2019-dag-two-sites")


@pytest.fixture
def web(served_web):
    served_web.renewed().server.power.off_for = 0.2
    return served_web


@pytest.fixture
def cluster(served_2003):
    return served_2003.renewed()


@pytest.fixture
def dag(served_dag):
    served_dag.renewed().lab.databases.clear()
    return served_dag


def send(site, **parameters):
    sent = operation(site.plan("node.reboot", **{"delay": "1s"} | parameters))
    return sent, site.fleet.apply(sent, timeout=90)


def answer_with(site, sent, words):
    def answer():
        result = rebooting.inquire(site.fleet, sent)
        return words in result.summary and result

    return until(answer)


def test_a_reboot_is_proved_once_the_node_is_usable_and_is_never_repeated(web):
    server, services = web.server, web.services
    services.add(Service("Agent", "Agent", start_mode="Manual"))
    services["W3SVC"].start_takes = server.power.off_for = math.inf
    server.events.skew = -7200
    sent, result = send(web, reason="a leak")
    assert (sent.plan.risk, result.status) == (Risk.HIGH, Status.APPLIED)
    assert sent.plan.data == {"boot": int(server.power.boot_time)}
    assert sent.plan.evidence["clock"] == pytest.approx(time.time() - 7200, abs=300)

    assert answer_with(web, sent, "WEB01 is not back").status == Status.UNKNOWN
    server.power.off_for = 0
    assert answer_with(web, sent, "W3SVC is in the state Start Pending").status == Status.UNKNOWN
    services["W3SVC"].start_takes = 0
    assert answer_with(web, sent, "and is usable").status == Status.APPLIED
    assert services.running() & {"Agent", "Spooler", "W3SVC"} == {"Spooler", "W3SVC"}

    assert web.fleet.apply(sent, timeout=90).status == Status.APPLIED
    assert web.apply(sent.plan).status == Status.STALE
    assert (web.journal(), server.power.boots) == ([("power", "restart", "WEB01")], 1)
    [asked] = [x.params for x in server.events["System"].entries if x.id == 1074]
    assert asked[3:6] == ("0x80040001", "restart", "Remediator: a leak")


def test_a_reboot_whose_receipt_is_lost_in_the_restart_is_still_proved(web):
    sent, _ = send(web)
    answer_with(web, sent, "and is usable")
    # Under another id the node finds no receipt, and so says that the operation never began.
    unreceipted = operation(sent.plan)
    assert web.fleet.inquire(unreceipted).status == Status.NOT_SENT
    assert rebooting.inquire(web.fleet, unreceipted).status == Status.APPLIED
    never_sent = operation(web.plan("node.reboot"))
    assert rebooting.inquire(web.fleet, never_sent).status == Status.NOT_SENT


def test_the_boot_time_of_another_machine_of_that_name_proves_nothing(web):
    plan, site, proved = web.plan("node.reboot"), web.fleet.site, Result(status=Status.APPLIED)
    assert rebooting.believed(site, plan, proved) == proved
    former = {plan.host: plan.destination.model_copy(update={"address": "former"})}
    plan = plan.model_copy(update={"binding": Binding(destinations=former)})
    assert rebooting.believed(site, plan, proved).status == Status.UNKNOWN


def test_a_node_that_does_not_restart_is_unknown_even_if_its_clock_is_set(web):
    web.server.power.ignores_requests = True
    sent, _ = send(web, reason='say "no"\n' + "x" * 105 + "\\" * 50)
    web.server.events.skew = 600
    result = rebooting.inquire(web.fleet, sent)
    assert result.status == Status.UNKNOWN
    assert "has not restarted yet" in result.summary
    comment = web.server.events["System"].entries[-1].params[5]
    assert comment == "Remediator: say 'no' " + "x" * 105


def test_a_request_that_windows_refuses_has_failed(web):
    web.server.power.denied = True
    assert "code 5: Access is denied" in web.fail("node.reboot")
    web.server.power.denied = False
    web.server.power.request(True, 600, 0, "")
    assert "Someone else has already told WEB01 to shut down" in web.fail("node.reboot")


@pytest.mark.parametrize("delay", ["0s", "11m"])
def test_a_delay_out_of_range(web, delay):
    assert "from 1s to 10m" in web.refusal("node.reboot", delay=delay)


def test_what_makes_a_node_ready(web):
    web.services["Spooler"].start_takes = math.inf
    web.services["Spooler"].become("Start Pending")
    stuck = web.sample("node.ready")
    assert (stuck.value, stuck.detail) == (1, "Spooler is in the state Start Pending.")
    assert web.sample("node.ready", patience="90d").value == 0
    web.server.power.shutdown_takes = math.inf
    web.server.power.restart()
    leaving = web.sample("node.ready")
    assert (leaving.value, leaving.detail) == (0, "Windows is shutting down.")


def test_the_cluster_service_says_whether_a_node_is_a_member(web):
    service = web.services.add(Service("ClusSvc", "Cluster Service", state="Stopped"))
    assert "it is not known whether the cluster can do without it" in web.refusal("node.reboot")
    assert web.sample("node.ready").value == 0
    service.start_mode = "Disabled"
    assert web.plan("node.reboot").status == "change"


def test_a_node_that_owns_a_role_is_refused_until_it_has_moved(cluster):
    assert "owns cluster groups that are online: EVS1. Move" in cluster.refusal("node.reboot")
    cluster.lab.cluster.move("EXCH02")
    until(lambda: cluster.lab.cluster.owner == "EXCH02")
    plan = cluster.plan("node.reboot")
    assert plan.status == "change", plan.reason

    cluster.lab.cluster.neighbour = "EXCH01"
    result = cluster.apply(plan)
    assert (result.status, cluster.journal()) == (Status.STALE, [])
    assert "online: EVS2" in result.summary


def test_a_group_that_is_offline_or_only_has_disks_is_no_role(cluster):
    resources = cluster.lab.cluster.resources
    for each in resources.values():
        each.wanted = each.type == "Physical Disk"
    until(lambda: cluster.lab.cluster.online() == {"Disk S:"})
    assert cluster.plan("node.reboot").status == "change"
    cluster.lab.cluster.add(Resource("Share", "File Share"))
    assert "online: EVS1" in cluster.refusal("node.reboot")


@pytest.mark.parametrize("state", ["down", "paused", "joining"])
def test_the_last_node_that_is_up_is_refused(cluster, state):
    cluster.lab.cluster.nodes["EXCH02"] = state
    assert f"No other node of its cluster is up: EXCH02 is {state}" in cluster.refusal(
        "node.reboot"
    )


def test_a_member_is_usable_once_it_has_joined_even_if_paused(cluster):
    lab = cluster.lab
    lab.cluster.move("EXCH02")
    until(lambda: lab.cluster.owner == "EXCH02")
    lab.cluster.nodes["EXCH01"], lab.cluster.joining_takes = "paused", math.inf
    cluster.server.power.off_for = 0.2
    sent, _ = send(cluster)
    assert answer_with(cluster, sent, "says that it is joining").status == Status.UNKNOWN
    lab.cluster.joining_takes = 0
    assert answer_with(cluster, sent, "and is usable").status == Status.APPLIED
    assert lab.cluster.nodes["EXCH01"] == "paused"
    assert cluster.journal() == [("power", "restart", "EXCH01")]


def test_a_dag_member_is_refused_while_it_has_mounted_databases(served_dag):
    site = served_dag.renewed()
    assert "It has mounted databases: DB1, DB2, DB3. Move" in site.refusal("node.reboot")
    assert site.fleet.plan("EXCH02", Call(action="node.reboot")).status == "change"


def test_a_dag_member_whose_exchange_cannot_be_asked_is_refused(dag):
    for server in dag.lab.servers.values():
        server.iis.add("MSExchangePowerShellAppPool").state = "Stopped"
    assert "it is not known whether the cluster can do without it" in dag.refusal("node.reboot")


@pytest.mark.parametrize(
    ("down", "without_vote", "witness", "dynamic", "votes_left"),
    [
        (1, 0, "online", False, None),
        (1, 0, "failed", False, "2 of 5"),
        (2, 0, "online", False, "2 of 5"),
        (1, 0, "", False, "2 of 4"),
        (2, 0, "", True, None),
        (2, 0, "failed", True, "1 of 5"),
        (0, 3, "", True, "0 of 1"),
    ],
)
def test_quorum_of_four_nodes(dag, down, without_vote, witness, dynamic, votes_left):
    cluster, others = dag.lab.cluster, ["EXCH02", "EXCH03", "EXCH04"]
    cluster.nodes |= dict.fromkeys(others[:down], "down")
    cluster.without_vote = set(others[:without_vote])
    cluster.witness, cluster.dynamic_quorum = witness, dynamic
    if votes_left:
        assert f"would lose quorum, with {votes_left} votes left" in dag.refusal("node.reboot")
    else:
        assert dag.plan("node.reboot").status == "change"


def test_a_cluster_that_the_inventory_leaves_out_is_respected(tmp_path):
    with serve("windows-cluster", tmp_path, {"cluster": None}) as site:
        assert "owns cluster groups that are online: EVS1." in site.refusal("node.reboot")


def test_a_batch_reboots_only_one_member_of_a_cluster_that_the_inventory_leaves_out(tmp_path):
    with Lab("2019-dag-two-sites") as lab:
        lab.databases.clear()
        nodes = {name: lab.inventory()["nodes"][name] for name in ("EXCH03", "EXCH04")}
        for name, node in nodes.items():
            del node["cluster"]
            lab[name].power.off_for = math.inf
        reboot = {"name": "reboot", "steps": [{"action": "node.reboot", "with": {"delay": "1s"}}]}
        site = TestSite(tmp_path, {"nodes": nodes}, reboot)
        with site.spawn("--playbook", "reboot", "--group", "exchange", "--batch", "2", "--yes"):
            assert "is in the same cluster" in site.record("guard.refused")["summary"]
            assert len(site.rows("operations")) == 1


def test_a_node_behind_a_gateway_has_a_boot_time_and_is_not_rebooted(tmp_path):
    with serve("2000", tmp_path) as site:
        assert site.sample("node.boot_time").value == int(site.server.power.boot_time)
        assert "gateway" in site.refusal("node.reboot")
