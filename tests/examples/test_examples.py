"""Two runbooks as an administrator writes them, run on the lab's web servers by the command."""

import json
import shutil
import subprocess
from math import inf
from pathlib import Path

import pytest

from remediator.lab.world import Lab
from tests.harness import TestSite, until

REBOOT = ("run", "--playbook", "reboot-leaky-web", "--node", "WEB01", "--yes", "--json")
SWITCH = ("run", "--playbook", "switch-config", "--node", "WEB01", "--yes", "--json")


@pytest.fixture
def lab(pwsh):
    with Lab("web") as lab:
        uses_memory(lab, 4200)
        yield lab


@pytest.fixture
def site(lab, tmp_path):
    shutil.copytree(Path(__file__).with_name("site"), tmp_path, dirs_exist_ok=True)
    site = TestSite(tmp_path, lab.inventory())
    # The lab's servers have no drive D.
    logs = lab["WEB01"].endpoint.data / "logs"
    logs.mkdir()
    (logs / "error.log").write_text("out of memory")
    (logs / "notes.txt").write_text("not a log")
    edit(site, r"D:\logs\shop\*.log", str(logs / "*.log"))
    return site


def edit(site, old, new):
    playbook = site.folder / "playbooks" / "reboot-leaky-web.yaml"
    assert old in playbook.read_text()
    playbook.write_text(playbook.read_text().replace(old, new))


def uses_memory(lab, megabytes):
    (lab["WEB01"].endpoint.data / "memory.txt").write_text(str(megabytes))


def scripted(server):
    """The changes that the site's scripts made there."""
    file = server.endpoint.data / "changes.txt"
    return file.read_text().splitlines() if file.exists() else []


def journal(lab):
    return [f"{x.verb} {x.name}" for x in lab.journal]


def test_a_server_that_does_not_leak_is_only_looked_at_and_its_logs_are_collected(lab, site):
    uses_memory(lab, 900)
    ran = site.run(*REBOOT)
    assert (ran.code, ran.json["outcome"]) == (0, "nothing_to_do")
    assert (scripted(lab["LB01"]), journal(lab)) == ([], [])
    saved = site.folder / "saved"
    assert site.run("artifacts", ran.json["id"], "--save", saved).code == 0
    assert {x.name: x.read_text() for x in saved.glob("WEB01/*")} == {"error.log": "out of memory"}


def test_a_leaking_server_is_drained_rebooted_started_and_put_back(lab, site):
    lab["WEB01"].services["W3SVC"].start_mode = "Manual"
    ran = site.run(*REBOOT)
    assert (ran.code, ran.json["outcome"]) == (0, "done")
    assert scripted(lab["LB01"]) == ["drain WEB01", "enable WEB01"]
    assert journal(lab) == ["restart WEB01", "start WAS", "start W3SVC"]
    *_, started, enabled = sorted(site.rows("operations"), key=lambda x: x.sent_at)
    assert enabled.sent_at >= started.sent_at + 60
    assert "error.log" in site.run("artifacts", ran.json["id"]).out


def test_a_server_that_does_not_come_back_stays_drained(lab, site):
    lab["WEB01"].power.off_for = inf
    # Otherwise the run waits for half an hour.
    edit(site, "- action: node.reboot", "- {action: node.reboot, timeout: 15s}")
    ran = site.run(*REBOOT)
    assert (ran.code, ran.json["outcome"]) == (4, "unknown")
    assert (scripted(lab["LB01"]), journal(lab)) == (["drain WEB01"], ["restart WEB01"])
    assert [x["host"] for x in site.run("status", "--json").json["left"]] == ["LB01"]


def test_a_server_that_comes_back_after_the_run_was_given_up_stays_drained(lab, site):
    web = lab["WEB01"]
    web.power.off_for = inf
    with site.daemon():
        with site.spawn(*REBOOT, stdout=subprocess.PIPE) as command:
            until(lambda: not web.is_on)
            [run] = site.rows("runs")
            assert site.run("cancel", run.id).code == 0
            assert json.load(command.stdout)["outcome"] == "unknown"
        web.power.off_for = 0
        until(lambda: not site.rows("operations", settled_at=None))
    assert (scripted(lab["LB01"]), journal(lab)) == (["drain WEB01"], ["restart WEB01"])


def test_a_server_whose_service_does_not_start_stays_drained(lab, site):
    lab["WEB01"].services["W3SVC"].fails_to_start = True
    ran = site.run(*REBOOT)
    assert (ran.code, ran.json["outcome"], "W3SVC" in ran.json["reason"]) == (1, "failed", True)
    assert (scripted(lab["LB01"]), lab["WEB01"].power.boots) == (["drain WEB01"], 1)


def test_the_config_is_switched_and_the_staging_removed(lab, site):
    ran = site.run(*SWITCH)
    assert (ran.code, ran.json["outcome"]) == (0, "done")
    assert scripted(lab["WEB01"]) == ["use new", "remove staging"]
    assert journal(lab) == ["recycle shop"]


def test_a_recycle_that_fails_puts_the_old_config_back(lab, site):
    lab["WEB01"].iis.pools["shop"].keeps_failing = True
    ran = site.run(*SWITCH)
    assert (ran.code, ran.json["outcome"]) == (1, "failed")
    assert scripted(lab["WEB01"]) == ["use new", "use old", "remove staging"]
    assert journal(lab) == ["recycle shop"]
