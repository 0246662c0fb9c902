"""What people hear of a reboot, from the real daemon, while a lab server goes away and returns."""

import math
import time

import pytest

from remediator.config.load import load_site
from remediator.lab.parts.services import Service
from remediator.lab.world import Lab
from remediator.model.alerts import Alert
from remediator.operator_commands.alerts import receive
from remediator.watch import watcher
from tests.harness import TestSite, until

REBOOT = {"action": "node.reboot", "with": {"delay": "1s"}}
LOOK = [{"action": "powershell", "with": {"script": "1"}}]
WEB_IS_UP = {"probe": "service.running", "with": {"name": "W3SVC"}, "every": "300ms"}
CRASH = {"event": {"log": "System", "source": "Service Control Manager", "id": 7034}}
CRASHED = {"probe": "service.running", "with": {"name": "{{ incident.key }}"}, "above": 0}
WATCHING = [
    {"name": "web-down", "trigger": WEB_IS_UP | {"below": 1}, "steps": LOOK},
    {"name": "stopped", "trigger": {"event": {"log": "System", "id": 6006}}, "steps": LOOK},
    {
        "name": "crashed",
        "trigger": CRASH,
        "per": "{{ event.params[0] }}",
        "steps": LOOK,
        "verify": CRASHED,
    },
]
START_WEB = {"action": "service.start", "with": {"name": "W3SVC"}}


@pytest.fixture(autouse=True)
def quick_watchers(monkeypatch):
    monkeypatch.setattr(watcher, "BACKOFF", (0.2,))
    monkeypatch.setattr(watcher, "WAIT", 0.5)


@pytest.fixture
def server(pwsh):
    with Lab("web") as lab:
        lab.first.power.off_for = math.inf
        lab.first.services["W3SVC"].start_mode = "Manual"
        yield lab.first


def site_with(folder, server, *steps, watching=WATCHING):
    node = server.lab.inventory()["nodes"]["WEB01"]
    playbook = {"name": "reboot", "steps": list(steps)}
    return TestSite(folder, {"nodes": {"WEB01": node}}, playbook, *watching)


def reboot(site, node="WEB01"):
    return site.spawn("run", "--playbook", "reboot", "--node", node, "--yes")


def health(site):
    return site.run("status", "--json").json["nodes"][0]


def opened(site):
    return [(x["detail"]["playbook"], x["detail"]["key"]) for x in site.records("incident.opened")]


def ignored(site):
    details = [x["detail"] for x in site.records("reboot.ignored")]
    return sorted((x["playbook"], x["key"]) for x in details if "playbook" in x)


def told_of_watching(site):
    titles = [notice.splitlines()[0] for notice in site.notices()]
    return [x for x in titles if any(word in x for word in ("answering", "be read", "a problem"))]


def read_since(site, value):
    now = time.time()
    until(lambda: sum(x.time > now and x.value == value for x in site.rows("samples")) >= 3)


def test_a_reboot_is_quiet_and_a_fault_that_it_leaves_is_not(tmp_path, server):
    services = server.services
    for name in ("Recovers", "Broken"):
        services.add(Service(name, name))
    services["W3SVC"].start_takes = math.inf
    site = site_with(tmp_path, server, REBOOT, START_WEB)
    with site.daemon():
        site.watched("WEB01")
        with reboot(site) as command:
            run = site.record("run.started")["run"]
            site.record("node.rebooting")
            assert health(site)["state"] != "up"
            assert f"Rebooting: run {run}" in health(site)["trouble"]
            assert health(site)["condition"] == "rebooting"
            services.crash("Recovers")
            services.crash("Broken")
            services["Broken"].fails_to_start = True
            server.power.off_for = 0
            until(lambda: services["W3SVC"].state == "Start Pending")
            read_since(site, 0)
            assert not opened(site)
            services["W3SVC"].start_takes = 0
            assert command.wait() == 0
        until(lambda: opened(site) and len(ignored(site)) == 3)
        read_since(site, 1)
        assert opened(site) == [("crashed", "Broken")]
        assert ignored(site) == [("crashed", "Recovers"), ("stopped", ""), ("web-down", "")]
        assert (health(site)["state"], health(site)["trouble"]) == ("up", "")

    # A restart neither takes up an ignored match, nor is deaf to a new one with the same key.
    services["Recovers"].become("Stopped")
    with site.daemon():
        read_since(site, 1)
        assert (len(opened(site)), len(ignored(site))) == (1, 3)
        services.crash("Recovers")
        until(lambda: ("crashed", "Recovers") in opened(site))
    assert not told_of_watching(site)
    assert (len(site.records("node.back")), server.power.boots) == (1, 1)


@pytest.mark.slow
def test_an_alert_during_a_reboot_counts_only_if_it_outlasts_it(tmp_path, server):
    alerted = {"trigger": {"alert": {"name": "Down"}}, "per": "{{ alert.labels.what }}"}
    site = site_with(tmp_path, server, REBOOT, watching=[alerted | {"name": "down", "steps": LOOK}])

    def send(what, **keys):
        alert = Alert("plain", what, "Down", None, labels={"host": "WEB01", "what": what}, **keys)
        receive(site.db, load_site(site.config), "script", None, [alert])

    with site.daemon() as daemon:
        with reboot(site) as command:
            site.record("operation.sent")
            send("passes")
            send("stays")
            until(lambda: len(daemon._scheduler.monitors["WEB01"]._alerts) == 2)
            send("passes", resolved=True)
            server.power.off_for = 0
            assert command.wait() == 0
        assert site.record("incident.opened")["seq"] > site.record("run.ended")["seq"]
        site.record("run.started", 2)
    assert opened(site) == [("down", "stays")]


@pytest.mark.slow
def test_what_is_still_wrong_when_the_run_ends_is_told(tmp_path, server):
    server.services["Spooler"].start_takes = math.inf
    pool = {"probe": "iis.pool_running", "with": {"name": "shop"}, "every": "300ms", "below": 1}
    watching = [*WATCHING, {"name": "pool", "trigger": pool, "steps": LOOK}]
    site = site_with(tmp_path, server, REBOOT, watching=watching)
    with site.daemon():
        site.watched("WEB01")
        with reboot(site) as command:
            site.record("node.rebooting")
            server.events["System"].denied = True
            server.power.off_for = 0
            until(lambda: "These logs cannot be read yet: System" in health(site)["trouble"])
            until(lambda: any("probe" in x["detail"] for x in site.records("reboot.ignored")))
            assert not told_of_watching(site) + opened(site)
            server.services["Spooler"].start_takes = 0
            assert command.wait() == 0
        until(lambda: opened(site) == [("web-down", "")] and len(told_of_watching(site)) == 2)
    assert sorted(told_of_watching(site)) == [
        "The System log of WEB01 cannot be read",
        "The probe iis.pool_running of WEB01 cannot be read",
    ]


@pytest.mark.slow
def test_a_node_that_is_not_back_when_its_run_ends_is_announced(tmp_path, server):
    server.services["W3SVC"].start_mode = "Auto"
    site = site_with(tmp_path, server, REBOOT | {"timeout": "5s"}, START_WEB, watching=WATCHING[:1])
    with site.daemon():
        site.watched("WEB01")
        with reboot(site) as command:
            assert command.wait() != 0
        assert site.record("node.down")["seq"] > site.record("run.ended")["seq"]
        assert health(site)["state"] == "down"
        assert "Rebooting" not in health(site)["trouble"]
        server.power.off_for = 0
        site.record("node.up")
        until(lambda: site.rows("operations")[0].settled_at)
    assert told_of_watching(site) == ["WEB01 is not answering", "WEB01 is answering again"]
    assert len(server.lab.changes(by="power")) == server.power.boots == 1


@pytest.mark.slow
def test_a_reboot_by_someone_else_is_announced(tmp_path, server):
    site = site_with(tmp_path, server, REBOOT)
    with site.daemon():
        site.watched("WEB01")
        server.power.restart()
        site.record("node.down")
        server.power.off_for = 0
        until(lambda: ("stopped", "") in opened(site))
    assert not site.records("node.rebooting") + site.records("reboot.ignored")


@pytest.mark.slow
def test_only_the_events_that_name_it_are_held_back_on_the_rest_of_its_cluster(tmp_path):
    left = {"name": "left", "trigger": {"event": {"log": "System", "id": 1135}}, "steps": LOOK}
    with Lab("windows-cluster") as lab:
        lab["EXCH02"].power.off_for = math.inf
        playbooks = {"name": "reboot", "steps": [REBOOT]}, left, WATCHING[2]
        site = TestSite(tmp_path, lab.inventory(), *playbooks)
        with site.daemon():
            site.watched("EXCH01", "EXCH02")
            with reboot(site, "EXCH02") as command:
                site.record("node.rebooting")
                lab["EXCH01"].log_event("System", "FailoverClustering", 1135, params=["exch02"])
                lab["EXCH01"].services.add(Service("Agent", "Agent"))
                lab["EXCH01"].services.crash("Agent")
                until(lambda: opened(site))
                lab["EXCH02"].power.off_for = 0
                assert command.wait() == 0
            until(lambda: ignored(site))
    assert (opened(site), ignored(site)) == ([("crashed", "Agent")], [("left", "")])


@pytest.mark.slow
def test_the_nodes_behind_a_gateway_that_is_rebooted(tmp_path):
    with Lab("2000") as lab:
        lab["JUMP01"].power.off_for = math.inf
        site = TestSite(tmp_path, lab.inventory(), {"name": "reboot", "steps": [REBOOT]})
        with site.daemon():
            site.watched("EXCH01")
            with reboot(site, "JUMP01") as command:
                assert site.record("node.rebooting")["node"] == "EXCH01"
                assert "is restarting JUMP01" in health(site)["trouble"]
                lab["JUMP01"].power.off_for = 0
                assert command.wait() == 0
            site.record("node.back")
    assert not told_of_watching(site)


@pytest.mark.slow
def test_a_daemon_that_is_killed_while_the_node_is_off(tmp_path, server):
    site = site_with(tmp_path, server, REBOOT, START_WEB)
    with site.spawn("daemon") as daemon:
        site.watched("WEB01")
        with reboot(site):
            site.record("node.rebooting")
            daemon.kill()
            daemon.wait()
    with site.daemon():
        killed = time.time()
        until(lambda: any(x.time > killed and x.value is None for x in site.rows("samples")))
        assert "Rebooting" in health(site)["trouble"]
        server.power.off_for = 0
        assert site.outcome() == "done"
        until(lambda: ("stopped", "") in ignored(site))
        read_since(site, 1)
    assert not told_of_watching(site) + opened(site)
    assert len(server.lab.changes(by="power")) == server.power.boots == 1
    assert server.services["W3SVC"].state == "Running"
