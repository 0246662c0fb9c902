"""What happens when a source fails, shrinks or is slow, with and without a daemon."""

import sys

import pytest

from remediator.lab.winrm.endpoint import Endpoint
from tests.harness import until
from tests.runs.playbooks import CURE, marks, step, touch, watched

CSV = {"csv": "servers.csv"}
needs_ansible = pytest.mark.skipif(sys.platform == "win32", reason="Ansible needs another system")


def trouble(site):
    return site.run("inventory", "--json").json["imports"][0]["trouble"]


def names(daemon):
    return "".join(daemon.controller.site.inventory.nodes)


@pytest.mark.parametrize(
    ("before", "after", "is_held"),
    [(2, 1, False), (3, 1, True), (1, 0, True), (100, 75, False), (100, 74, True), (0, 3, False)],
)
def test_how_much_a_list_may_shrink(site, before, after, is_held):
    site.imports(CSV)
    for count in (before, after):
        site.csv(*(f"N{n}" for n in range(count)))
        nodes = site.nodes()
    assert len(nodes) == (before if is_held else after)


def test_a_list_that_has_shrunk_is_held_until_it_is_accepted(site):
    site.imports(CSV)
    site.csv(*"ABCD")
    site.nodes()
    site.csv("A")
    assert "has suddenly lost 3 hosts (B, C, D)" in trouble(site)
    assert "remediate inventory --accept" in site.warnings()[0]
    assert site.run("status", "--json").json["trouble"] == [trouble(site)]
    assert "drops 3 hosts (B, C, D)" in site.run("inventory", "--accept").err
    assert (list(site.nodes()), trouble(site)) == (["A"], None)
    assert site.records("import.accepted")[0]["detail"] == {"nodes": ["B", "C", "D"]}
    assert "nothing to accept" in site.run("inventory", "--accept").err


def test_a_source_that_fails_keeps_its_list_and_fails_only_check(site):
    site.imports(CSV)
    site.csv("A")
    site.nodes()
    (site.folder / "inventory/servers.csv").unlink()
    assert list(site.nodes()) == ["A"]
    assert "Its last good list, of 1 host, stays in use" in trouble(site)
    assert "cannot be read" in site.errors()[0]


def test_a_list_that_would_make_the_site_invalid_is_held(site):
    site.imports(CSV)
    site.csv("A", "B")
    site.set(policy={"overrides": [{"nodes": "B", "mode": "off"}]})
    site.nodes()
    site.csv("A", "C")
    assert list(site.nodes()) == ["A", "B"]
    assert "the inventory has no node `B`" in trouble(site)
    assert "the inventory has no node `B`" in site.errors()[0]
    assert site.run("pause", "--node", "B", "--reason", "x").code == 0
    site.set(policy={})
    assert list(site.nodes()) == ["A", "C"]


def test_a_list_that_has_lost_its_hosts_is_held_though_it_has_gained_others(site):
    site.csv("A", "B", "C")
    site.imports({"csv": "servers.csv"})
    site.nodes()
    site.csv("a", "b", "c", "D")
    assert list(site.nodes()) == ["a", "b", "c", "D"]
    site.csv("a", "X", "Y", "Z")
    assert list(site.nodes()) == ["a", "b", "c", "D"]
    assert "has suddenly lost 3 hosts (b, c, D)" in site.run("status").out


def test_a_list_whose_hosts_can_no_longer_be_nodes_is_held(site):
    bad = {"host": "{{ inventory_hostname }}.corp"}
    site.saved_list({"A": {}, "B": {}, "C": {}, "X": bad, "Y": bad})
    site.nodes()
    site.saved_list({"A": {}, "B": {}, "C": {}, "D": {}, "X": bad, "Y": bad})
    assert list(site.nodes()) == ["A", "B", "C", "D"]
    site.saved_list(dict.fromkeys("ABCDXY", bad))
    assert list(site.nodes()) == list(site.nodes()) == ["A", "B", "C", "D"]
    assert "`ansible_host` is a template" in site.run("status").out


def test_a_damaged_saved_list_or_an_unusable_state_folder_costs_only_a_reading(site):
    site.imports(CSV)
    site.csv("A")
    site.nodes()
    [saved] = (site.folder / "state").glob("import-*.json")
    saved.write_text('{"good": ')
    assert list(site.nodes()) == ["A"]
    site.set(state="remediator.yaml/state")
    assert list(site.nodes()) == ["A"]


def test_the_daemon_follows_a_file_outside_the_site_and_tells_of_trouble_once(site):
    site.imports({"csv": "../elsewhere/servers.csv"})
    site.write("elsewhere/servers.csv", "Name\nA\nB\nC")
    with site.daemon() as daemon:
        site.write("elsewhere/servers.csv", "Name\nA\nB\nC\nD")
        until(lambda: names(daemon) == "ABCD")
        site.write("elsewhere/servers.csv", "Name\nA")
        site.record("import.held")
    assert [x["detail"]["changes"] for x in site.records("site.loaded")] == [
        [],
        ["node D added"],
        [],
    ]
    with site.daemon() as daemon:
        assert names(daemon) == "ABCD"
        site.run("inventory", "--accept")
        until(lambda: names(daemon) == "A")
    held, recovered = site.notices()
    assert "was not updated" in held and "suddenly lost 3 hosts" in held
    assert "up to date again" in recovered


@needs_ansible
def test_refresh_follows_a_dynamic_source_and_nothing_waits_for_it(site):
    site.dynamic({"A": {}})
    site.imports({"ansible": "directory.sh", "refresh": "1s"})
    with site.daemon() as daemon:
        site.dynamic({"A": {}, "B": {}})
        until(lambda: names(daemon) == "AB")
        (site.folder / "slow").touch()
        try:
            until((site.folder / "waiting").exists)
            site.set(policy={"unattended": "none"})
            until(lambda: daemon.controller.site.settings.policy.unattended == "none", 60)
            assert site.run("pause", "--node", "B", "--reason", "x").code == 0
            assert site.run("approvals").code == 0
            (site.folder / "down").touch()
        finally:
            (site.folder / "slow").unlink()
        assert "cannot be read" in site.record("import.held")["summary"]
        assert names(daemon) == "AB"
        (site.folder / "down").unlink()
        site.record("import.recovered")
    assert len(site.records("import.held")) == 1


@needs_ansible
@pytest.mark.slow
def test_an_imported_node_is_reached_with_its_password_and_changed_only_with_act(site, pwsh):
    (site.folder / "spool").mkdir()
    site.add(watched(step(CURE, risk="low")))
    site.set(policy={"mode": "act"})
    touch(site, "fault")
    own = {"receipt_dir": str(site.folder / "r"), "vars": {"folder": str(site.folder / "spool")}}
    with Endpoint(pwsh) as endpoint:
        place = {"host": "127.0.0.1", "port": endpoint.port, "psrp_protocol": "http"}
        logon = {"user": endpoint.username, "password": endpoint.password, "psrp_auth": "ntlm"}
        variables = {f"ansible_{key}": x for key, x in (place | logon).items()}
        host = variables | {"ansible_connection": "psrp"}
        site.write("inventory/hosts.yml", {"print": {"hosts": {"PRINT01": host}}})
        site.imports({"ansible": "hosts.yml"}, defaults=own)
        with site.daemon():
            assert (site.outcome(), marks(site)) == ("planned", 0)
            site.imports({"ansible": "hosts.yml", "act": True}, defaults=own)
            assert "import inventory/hosts.yml changed" in site.record("site.loaded", 2)["summary"]
            assert site.run("retry", site.records("incident.opened")[0]["incident"]).code == 0
            assert (site.outcome(2), marks(site)) == ("resolved", 1)
    assert endpoint.password.encode() not in site.stored()


@pytest.mark.slow
def test_a_step_does_not_change_an_observed_node(site, pwsh):
    (site.folder / "spool").mkdir()
    site.add(watched(step(CURE, risk="low", node="B"), groups=["own"]))
    site.set(policy={"mode": "act"})
    site.csv("B")
    touch(site, "fault")
    with Endpoint(pwsh) as endpoint:
        place = {"address": "127.0.0.1", "port": endpoint.port, "ssl": False, "auth": "ntlm"}
        logon = {"username": endpoint.username, "password": endpoint.password}
        own = {"receipt_dir": str(site.folder), "vars": {"folder": str(site.folder / "spool")}}
        keys = {"defaults": place | logon | own, "nodes": {"A": {"groups": ["own"]}}}
        site.imports(CSV, **keys)
        with site.daemon():
            assert (site.outcome(), marks(site)) == ("blocked", 0)
            assert "B is only observed" in site.record("run.ended")["summary"]
            site.imports(CSV | {"act": True}, **keys)
            assert (site.outcome(2), marks(site)) == ("resolved", 1)
