"""The command against lab servers: their logs, their failures, and what it leaves behind."""

import signal
import socket
import subprocess
import sys

import pytest

from remediator.lab.parts.services import Service
from remediator.lab.world import Lab
from remediator.remote import fleet, links, past_events
from remediator.remote.accounts import MAX_REFUSALS
from tests.discover.site import DAY, BareSite, bare_nodes

SCM = ("System", "Service Control Manager", 7034)


@pytest.fixture(scope="module")
def labs(pwsh):
    with Lab("windows") as modern, Lab("2003-cluster") as classic, Lab("2000") as gateway:
        yield {"modern": modern, "classic": classic, "gateway": gateway}


@pytest.fixture
def lab(labs, request):
    chosen = labs[getattr(request, "param", "modern")]
    chosen.reset()
    return chosen


@pytest.fixture
def site(lab, tmp_path):
    return BareSite(tmp_path, bare_nodes(lab))


@pytest.fixture
def closed_port():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused.getsockname()[1]


def firings(result, playbook):
    [past] = (each for each in result["playbooks"] if each["playbook"] == playbook)
    return {each["target"]: (each["fired"], each["might_have"]) for each in past["firings"]}


def logs(result, node="EXCH01"):
    return {x["name"]: x for each in result["nodes"] if each["name"] == node for x in each["logs"]}


@pytest.mark.parametrize("lab", ["modern", "classic", "gateway"], indirect=True)
def test_only_the_last_days_count_and_nothing_is_written(lab, site, monkeypatch):
    # Far more old events than may be read, so they must be passed over.
    monkeypatch.setattr(past_events, "MOST_EVENTS", 200)
    server = lab["EXCH01"]
    server.events.replicates &= lab.profile.windows.has_remoting
    server.events.skew = -3 * DAY
    server.log_event(*SCM, params=["Old"], ago=31 * DAY, count=700)
    for days in (29, 10, 10, 1):
        server.log_event(*SCM, params=["Print Spooler"], ago=days * DAY)
    before = site.files()
    result = site.discover()
    # Two crashes at once are one incident, and a cluster's copy of an event is none.
    assert firings(result, "crashed-service") == {"EXCH01": (3, 0)}
    system = logs(result)["System"]
    assert (system["events"], system["is_short"], system["trouble"]) == (4, False, None)
    assert site.files() == before and not (site.folder / "state").exists()
    assert not lab.journal and not any(server.receipts.iterdir())


@pytest.mark.parametrize("lab", ["classic"], indirect=True)
def test_it_says_what_the_logs_cannot_tell(lab, site):
    server = lab["EXCH01"]
    for ago in (2 * DAY + 60, 2 * DAY):
        server.log_event(
            "Application", "MSExchangeSA", 1031, message="ScSaveGatewayTrackingDataEx", ago=ago
        )
    for each in lab.servers.values():
        each.events["System"].denied = True
    ran = site.run("discover")
    assert ran.code == 0
    assert "tracking-stall might have fired 1 time" in ran.out
    assert "it also needs queue.local, which no log records" in ran.out
    assert "would have fired" not in ran.out
    assert "EXCH01, EXCH02: System could not be read." in ran.out
    assert "Application begins later on EXCH01" in ran.out
    lines = {line.partition(":")[0].strip(): line for line in ran.out.splitlines()}
    assert "crashed-service" in lines["Not known, because their logs are empty or were not read"]
    assert "filling-disk" in lines["Not known, because no log records their probes or alerts"]
    assert ran.out.splitlines()[-1].startswith("Next, save the proposal")
    assert "2/2 EXCH0" in ran.err


def test_a_log_past_the_limit_is_read_in_part_and_proves_no_silence(lab, site, monkeypatch):
    monkeypatch.setattr(past_events, "MOST_EVENTS", 100)
    for name, trigger in {
        "silent": {"no_event": {"log": "System", "source": "Backup", "id": 1}, "for": "1d"},
        # More ids than Windows takes in one query.
        "many": {"any": [{"event": {"source": "App", "id": [n, n + 100]}} for n in range(12)]},
    }.items():
        steps = [{"action": "recovery.check"}]
        site.save(f"playbooks/{name}.yaml", {"trigger": trigger, "steps": steps})
    server = lab["EXCH01"]
    server.log_event(*SCM, params=["A"], ago=20 * DAY, count=600)
    server.log_event(*SCM, params=["B"], ago=DAY)
    for days, id in ((3, 0), (2, 50), (1, 111)):
        server.log_event("Application", "App", id, ago=days * DAY)
    result = site.discover()
    assert "more than 100" in logs(result)["System"]["trouble"]
    assert firings(result, "crashed-service") == {"EXCH01": (1, 0)}
    assert firings(result, "silent") == {}
    assert firings(result, "many") == {"EXCH01": (2, 0)}


def test_look_alikes_are_no_roles(lab, site):
    services = lab["EXCH01"].services
    for name in ("TermService", "WAS", "MSSQL$MICROSOFT##WID", "MSSQLFDLauncher", "SQLWriter"):
        services.add(Service(name, name))
    for name in ("ClusSvc", "DFSR", "W3SVC"):
        services.add(Service(name, name, state="Stopped", start_mode="Disabled"))
    assert "Spooler" in services.running()
    [node] = site.discover("--days", 0)["nodes"]
    assert node["found"]["roles"] == ["windows", "powershell-5.1"]


def test_a_dead_node_is_reported_and_keeps_its_groups(lab, site, closed_port):
    nodes = bare_nodes(lab)
    nodes["EXCH01"]["second_hop"] = {"username": "u", "password": "${NOT_SET_ANYWHERE}"}
    site.save("inventory/servers.yaml", {"nodes": {"A": nodes["EXCH01"], "B": nodes["EXCH01"]}})
    site.discover("--days", 0, "--write", site.proposal)
    first = site.proposal.read_text()
    dead = nodes["EXCH01"] | {"port": closed_port}
    site.save("inventory/servers.yaml", {"nodes": {"A": nodes["EXCH01"], "B": dead, "C": dead}})
    ran = site.run("discover", "--days", 0, "--write", site.proposal)
    assert ran.code == 1
    assert "B, C: " in ran.out and "1 of 3 nodes answered" in ran.out
    assert site.proposal.read_text() == first and "[A, B]" in first


def test_a_hanging_node_is_given_up(lab, site, monkeypatch):
    monkeypatch.setattr(fleet, "PROBE_TIMEOUT", 1)
    monkeypatch.setattr(links, "CLOSE_TIMEOUT", 0.1)
    lab["EXCH01"].endpoint.hang()
    try:
        result = site.discover("--write", site.proposal, code=1)
    finally:
        lab["EXCH01"].endpoint.up()
    assert "opened no session" in result["nodes"][0]["trouble"]
    assert result["refusal"] == "No node answered." and not site.proposal.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="It sends SIGINT.")
def test_ctrl_c_shows_what_has_come_and_writes_nothing(lab, site):
    good = bare_nodes(lab)["EXCH01"]
    with socket.create_server(("127.0.0.1", 0)) as silent:
        nodes = {"EXCH01": good, "HANGS": good | {"port": silent.getsockname()[1]}}
        site.save("inventory/servers.yaml", {"nodes": nodes})
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with site.spawn("discover", "--write", str(site.proposal), **pipes) as process:
            assert process.stderr.readline() == "1/2 EXCH01 answered\n"
            process.send_signal(signal.SIGINT)
            out, err = process.communicate(timeout=60)
    assert (process.returncode, err) == (130, "")
    assert "Roles: windows" in out and "HANGS: The command was interrupted." in out
    assert not site.proposal.exists()


def test_one_wrong_password_for_140_nodes_cannot_lock_the_account(lab, site):
    wrong = bare_nodes(lab)["EXCH01"] | {"password": "hunter2"}
    site.save("inventory/servers.yaml", {"nodes": {f"N{n}": dict(wrong) for n in range(140)}})
    account = lab["EXCH01"].endpoint.account
    before = account.refused
    ran = site.run("discover")
    assert ran.code == 1
    assert 1 <= account.refused - before <= MAX_REFUSALS
    assert "was not tried" in ran.out and "hunter2" not in ran.out + ran.err
    assert len(ran.out.splitlines()) < 15


@pytest.mark.parametrize("lab", ["gateway"], indirect=True)
def test_nor_can_one_that_gateways_pass_on(lab, site, monkeypatch):
    offered, authenticate = [], lab.authenticate
    monkeypatch.setattr(lab, "authenticate", lambda x: (offered.append(x), authenticate(x)))
    nodes = {f"JUMP{n}": bare_nodes(lab)["JUMP01"] for n in range(3)}
    wrong = {"address": "EXCH01", "username": "old", "password": "hunter2", "groups": ["old"]}
    nodes |= {f"N{n}": wrong | {"via": f"JUMP{n % 3}"} for n in range(30)}
    site.save("inventory/servers.yaml", {"nodes": nodes})
    result = site.discover("--group", "old", code=1)
    assert 1 <= len(offered) <= MAX_REFUSALS
    assert sum(node["tried"] for node in result["nodes"]) == len(offered)
