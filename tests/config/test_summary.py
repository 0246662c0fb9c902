"""The saved summary spares `status` and `pause` a load, and never changes what they say."""

import json
import os
import subprocess
import sys

import pytest

from remediator.config import fingerprint, load
from remediator.config.summary import FILE, Summary
from tests.harness import TestSite

INVENTORY = {
    "defaults": {"username": "svc", "password": "hunter-two"},
    "nodes": {
        "A": {"address": "a.corp.example", "groups": ["web"], "cluster": "C", "vars": {"n": 77777}},
        "B": {"groups": ["${GROUP_OF_B}"], "cluster": "C"},
        "D": {"groups": ["${file:group.txt}"]},
    },
    "clusters": {"C": {"group": "Mail"}},
    "import": [{"csv": "../hosts.csv"}],
}
STEPS = [{"action": "powershell", "with": {"file": "scripts/fix.ps1"}}]
ON_EVENT = {"name": "p", "groups": ["web"], "trigger": {"event": {"id": 1}}, "steps": STEPS}
ON_ALERT = {"name": "q", "groups": ["alerted"], "trigger": {"alert": {"name": "x"}}, "steps": STEPS}


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("GROUP_OF_B", "alerted")
    made = TestSite(tmp_path, INVENTORY, ON_EVENT, ON_ALERT)
    made.write("group.txt", "other")
    made.write("scripts/fix.ps1", "1")
    made.write("hosts.csv", "name\nE\n")
    made.write("elsewhere/probe.yaml", "summary: Degrees.")
    made.write("elsewhere/read.ps1", "20")
    (tmp_path / "actions").mkdir()
    (tmp_path / "actions/heat").symlink_to(tmp_path / "elsewhere")
    for _ in range(2):
        assert made.run("status").code == 0
    assert Summary(made.config).site
    return made


def summary_of(site):
    return site.folder / "state" / FILE


def without_summary(site, *arguments):
    summary_of(site).unlink()
    return site.run(*arguments)


def test_status_says_the_same_with_it_and_loads_nothing(site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr(load, "read_as_it_is")
        paused = site.run("pause", "--node", "a")
        assert site.run("pause", "--group", "WEB").code == 0
        assert "Did you mean" in site.run("pause", "--group", "wev").err
        quick = site.run("status", "--json")
    assert "A is in the cluster C" in paused.out
    assert quick == without_summary(site, "status", "--json")
    assert {x["name"]: x["condition"] for x in json.loads(quick.out)["nodes"]} == {
        "A": "not watched",
        "B": "alerts only",
        "D": "no playbook",
        "E": "no playbook",
    }


def test_a_pause_of_a_playbook_loads_the_rest_of_the_site(site):
    assert "Did you mean tracking-stall?" in site.run("pause", "--playbook", "tracking-stal").err
    assert site.run("pause", "--playbook", "p", "--node", "A").code == 0
    assert site.run("status", "--json") == without_summary(site, "status", "--json")


def test_a_team_sees_only_its_own_nodes(site, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "ann")
    site.set(approvers={"ann": {"os_user": "ann", "groups": ["web"], "may": ["view", "pause"]}})
    loaded = site.run("status", "--json")
    assert Summary(site.config).site
    assert site.run("status", "--json") == loaded
    assert [x["name"] for x in json.loads(loaded.out)["nodes"]] == ["A"]
    assert site.run("pause", "--node", "D").code == 2


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("remediator.yaml", {"policy": {"mode": "off"}}),
        ("remediator.yaml", {"policy": {"overrides": [{"playbooks": ["none"]}]}}),
        ("inventory/more/nodes.yaml", {"nodes": {"F": {}}}),
        ("playbooks/p.yaml", ON_EVENT | {"groups": ["other"]}),
        ("playbooks/new.yaml", "steps: ["),
        ("scripts/fix.ps1", None),
        ("elsewhere/probe.yaml", "sumary: Degrees."),
        ("group.txt", "web"),
        ("hosts.csv", "name\nE\nF\n"),
        ("hosts.csv", None),
    ],
)
def test_an_edit_is_seen_at_once(site, file, content):
    before = site.run("status", "--json")
    site.write(file, content) if content else (site.folder / file).unlink()
    after = site.run("status", "--json")
    assert after != before
    assert site.run("status", "--json") == after == without_summary(site, "status", "--json")


def test_a_changed_environment_variable_is_seen(site, monkeypatch):
    monkeypatch.delenv("GROUP_OF_B")
    assert "GROUP_OF_B is not set" in site.run("status").err


def test_an_edit_that_leaves_the_same_stamps_is_seen(site, monkeypatch):
    monkeypatch.setattr(fingerprint, "_stamp", lambda _: ())
    site.run("status")
    assert Summary(site.config).site
    site.write("group.txt", "web")
    assert not Summary(site.config).site


def test_an_upgrade_is_seen(site, monkeypatch):
    monkeypatch.setattr(fingerprint, "_PACKAGE", site.folder / "installed/remediator")
    site.write("installed/remediator/a.py", "")
    site.run("status")
    assert Summary(site.config).site
    site.write("installed/remediator/a.py", "pass")
    assert not Summary(site.config).site


def test_a_load_that_an_edit_overtook_is_not_saved(site):
    summary, loaded = Summary(site.config), load.load_site(site.config)
    site.write("inventory/more.yaml", {"nodes": {"F": {}}})
    summary.save(loaded)
    assert not Summary(site.config).site


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b'"web"', b'"wet"'),
        lambda data: data.replace(b'"files": [', b'"files": [3, '),
        lambda data: data.replace(b'"files": [', b'"files": ["\\u0000", '),
        lambda data: b"\xff" + data,
        lambda data: data.partition(b"\n")[0] + b"\n[]",
        lambda data: b"",
    ],
)
def test_a_damaged_summary_is_passed_over_and_replaced(site, damage):
    before, whole = site.run("status", "--json"), summary_of(site).read_bytes()
    summary_of(site).write_bytes(damage(whole))
    assert not Summary(site.config).site
    assert site.run("status", "--json") == site.run("status", "--json") == before
    assert Summary(site.config).site


def test_a_summary_that_cannot_be_saved_is_done_without(site):
    before = site.run("status", "--json")
    summary_of(site).unlink()
    summary_of(site).mkdir()
    assert site.run("status", "--json") == before


def test_it_is_private_and_holds_only_names(site):
    text = summary_of(site).read_text().replace(str(site.folder), "").partition("\n")[2]
    assert not [x for x in ("hunter-two", "svc", "corp.example", "77777") if x in text]
    assert os.name == "nt" or summary_of(site).stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("command", ["status", "pause"])
def test_status_and_pause_import_nothing_that_they_do_not_use(site, command):
    code = "import atexit, sys, remediator.cli as c; atexit.register(lambda: print(*sys.modules))"
    words = [sys.executable, "-c", f"{code}; c.main()", command, "--config", site.config]
    loaded = set(subprocess.check_output(words, text=True).split())
    assert "remediator.store.pauses" in loaded
    assert not loaded & {
        *("alembic", "apprise", "croniter", "fastapi", "psycopg", "pypsrp", "requests"),
        *("remediator.config.site_checks", "remediator.remote", "sqlalchemy.dialects.postgresql"),
    }
