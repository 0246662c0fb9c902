import getpass
import os
import pty
import signal
import subprocess

import pytest

from remediator.model.base import sha256
from remediator.store.liveness import heartbeating, state_lock
from tests.harness import TestSite, node_entry, until
from tests.runs.playbooks import HOLD, MARK, by_hand, manual, marks, step, touch

pytestmark = pytest.mark.quick

SPAWNED = ("--playbook", "fix", "--node", "PRINT01")


def test_a_script_that_states_no_risk_is_blocked_without_an_answer(site):
    site.add(manual())
    ran = by_hand(site)
    assert (ran.code, ran.json["outcome"], marks(site)) == (3, "blocked", 0)
    assert site.run("approvals", "--json").json == []


def test_yes_is_one_recorded_vote(site, endpoint):
    site.add(manual())
    shells = set(endpoint.shells)
    ran = by_hand(site, "--yes")
    assert (ran.code, ran.json["outcome"], marks(site)) == (0, "done", 1)
    [vote], [sent] = site.records("vote.cast"), site.records("operation.sent")
    assert (vote["actor"], vote["detail"]["via"]) == (getpass.getuser(), "--yes")
    assert sent["detail"]["plan"]["script_hash"] == sha256(MARK)
    assert site.run("audit", "verify").code == 0
    assert set(endpoint.shells) <= shells


@pytest.mark.parametrize(
    "settings",
    [{"policy": {"quorum": {"high": 2}}}, {"approvers": {"postmaster": {"os_user": "another"}}}],
)
def test_yes_passes_neither_a_quorum_nor_the_list_of_approvers(site, settings):
    site.add(manual())
    site.set(**settings)
    assert (by_hand(site, "--yes").json["outcome"], marks(site)) == ("blocked", 0)


def test_a_dry_run_shows_the_plan_and_changes_nothing(site):
    site.add(manual())
    ran = by_hand(site, "--dry-run")
    assert (ran.code, ran.json["outcome"], marks(site)) == (0, "planned", 0)
    assert MARK in ran.json["plans"][0]["changes"][0]


def test_a_parameter_arrives_unchanged(site):
    text = 'it\'s "q" $(Remove-Item x) `n {{ 7 * 7 }} ${HOME}\r\nπ 日本語 🙂 _x0041_\n'
    script = (
        "param($Folder, $Text) [IO.File]::WriteAllText((Join-Path $Folder got), $Text) # {{ x }}"
    )
    echo = step(script, risk="low")
    echo["with"]["parameters"]["Text"] = "{{ text }}"
    site.add(manual(echo, vars={"folder": "", "text": ""}))
    assert by_hand(site, "--var", f"text={text}").code == 0
    assert (site.folder / "spool" / "got").read_bytes().decode() == text


def test_later_steps_see_earlier_ones(site):
    site.add(
        manual(
            step("param($Folder) 'blue'", id="look", risk="none"),
            step(when="steps.look.output == 'red'", risk="low"),
            step(when="steps.look.output == 'blue'", risk="low"),
        )
    )
    assert by_hand(site, "--dry-run").json["outcome"] == "planned"
    assert (by_hand(site).json["outcome"], marks(site)) == ("done", 1)


def test_a_failed_step_is_not_tried_again_and_ends_the_run(site):
    site.add(manual(step(MARK + "; exit 7", risk="low"), step(risk="low")))
    ran = by_hand(site)
    assert (ran.code, ran.json["outcome"], marks(site)) == (1, "failed", 1)


def test_an_idempotent_step_is_retried_under_one_approval(site):
    flaky = MARK + "; if (@(Get-Content (Join-Path $Folder marks)).Count -lt 3) { throw 'not yet' }"
    site.add(manual(step(flaky, idempotent=True, retry={"attempts": 3, "wait": "10ms"})))
    assert (by_hand(site, "--yes").json["outcome"], marks(site)) == ("done", 3)
    assert [x["detail"]["attempt"] for x in site.records("operation.sent")] == [1, 2, 3]
    assert len(site.records("approval.asked")) == 1


def test_a_timeout_is_unknown_and_bars_other_changes_until_the_receipt_tells(site):
    site.add(manual(step(HOLD + "; " + MARK.partition(") ")[2], risk="low", timeout="5s")))
    site.add(manual(step(risk="low"), name="other"))
    ran = by_hand(site)
    assert (ran.code, ran.json["outcome"]) == (4, "unknown")
    assert "remediate settle" in by_hand(site, playbook="other").json["reason"]
    refused = site.run("settle", ran.json["id"], "--not-applied", "--reason", "a guess")
    assert (refused.code, "still at work" in refused.err) == (2, True)
    touch(site, "go")
    until(lambda: marks(site) == 2)
    until(lambda: by_hand(site, playbook="other").json["outcome"] == "done")
    assert len(site.records("operation.applied", run=ran.json["id"])) == 1


def test_a_person_settles_a_change_that_died_part_way(site):
    site.add(manual(step(MARK + "; Stop-Process -Id $PID", risk="low")))
    site.add(manual(step(risk="low"), name="other"))
    ran = by_hand(site)
    assert (ran.json["outcome"], marks(site)) == ("unknown", 1)
    assert site.run("status", "--json").json["unknown"][0]["run"] == ran.json["id"]
    assert site.run("settle", ran.json["id"], "--applied", "--reason", "saw the mark").code == 0
    assert by_hand(site, playbook="other").json["outcome"] == "done"


def test_with_no_room_for_a_receipt_it_is_sent_once(endpoint, tmp_path):
    (tmp_path / "spool").mkdir()
    (tmp_path / "file").touch()
    node = node_entry(endpoint, tmp_path / "file" / "x", vars={"folder": str(tmp_path / "spool")})
    site = TestSite(tmp_path, {"nodes": {"PRINT01": node}}, manual(step(risk="low")))
    assert (by_hand(site).json["outcome"], marks(site)) == ("done", 1)
    assert len(site.records("operation.unreceipted")) == 1


def test_a_group_stops_at_its_first_failure(endpoint, tmp_path):
    (tmp_path / "spool").mkdir()
    nodes = {
        name: node_entry(endpoint, tmp_path, groups=["print"], vars={"folder": str(tmp_path / to)})
        for name, to in {"A": "spool", "B": "missing", "C": "spool"}.items()
    }
    site = TestSite(tmp_path, {"nodes": nodes}, manual(step(risk="low")))
    ran = site.run("run", "--playbook", "fix", "--group", "print", "--json")
    assert [run["outcome"] for run in ran.json["runs"]] == ["done", "failed"]
    assert (ran.code, ran.json["not_run"], marks(site)) == (1, ["C"], 1)


def test_a_pause_holds_against_yes_but_not_against_a_reasoned_override(site):
    site.add(manual())
    site.run("pause", "--node", "print01", "--reason", "moving house")
    assert "moving house" in by_hand(site, "--yes").json["reason"]
    assert by_hand(site, "--yes", "--override", "pause").code == 2
    assert marks(site) == 0
    assert by_hand(site, "--yes", "--override", "pause", "--reason", "it is on fire").code == 0
    assert "it is on fire" in site.record("guard.overridden")["summary"]
    assert "on PRINT01 are paused until `remediate resume p-" in site.run("resume").out
    site.run("resume", "--node", "PRINT01")
    assert (by_hand(site, "--yes").code, marks(site)) == (0, 2)


@pytest.mark.parametrize(("typed", "code", "applied"), [("y", 0, 1), ("", 3, 0), (None, 3, 0)])
def test_it_asks_at_a_terminal(site, typed, code, applied):
    site.add(manual())
    ours, theirs = pty.openpty()
    os.write(ours, b"y\n")  # Typed before the plan was shown, and so no answer to it.
    with site.spawn(*SPAWNED, stdin=theirs, stdout=subprocess.PIPE) as command:
        shown = b""
        while b"Apply this plan?" not in shown:
            shown += os.read(command.stdout.fileno(), 4096) or pytest.fail(shown.decode())
        assert MARK.encode() in shown
        if typed is None:
            command.send_signal(signal.SIGINT)
        else:
            os.write(ours, f"{typed}\n".encode())
        assert (command.wait(), marks(site)) == (code, applied)
    os.close(ours)
    os.close(theirs)


def test_the_next_command_closes_a_run_whose_command_died(site):
    site.add(manual(step(HOLD, risk="low"), step(risk="low")))
    site.add(manual(step("param($Folder) 1", risk="low"), name="other"))
    with site.spawn(*SPAWNED):
        until(lambda: marks(site))
    touch(site, "go")
    until(lambda: by_hand(site, playbook="other").json["outcome"] == "done")
    assert (site.outcome(), marks(site)) == ("unknown", 1)
    assert site.run("status", "--json").json["unknown"] == []


def test_a_command_does_not_wait_for_ever_on_a_daemon_that_never_takes_its_run(site, monkeypatch):
    monkeypatch.setattr("remediator.engine.takeover.REQUEST_TIMEOUT", 0)
    site.add(manual())
    with state_lock(site.db, "executor"), heartbeating(site.db, "stopping", daemon=True):
        ran = by_hand(site, "--yes")
    assert (ran.code, ran.json["reason"]) == (3, "No daemon took it up in time.")


def test_a_playbook_with_per_takes_its_key_by_hand(site):
    keyed = step(risk="low", when="incident.key == 'Spooler'")
    site.add(manual(keyed, trigger={"event": {"id": 7034}}, per="{{ event.params[0] }}"))
    assert "--key" in by_hand(site).err
    assert (by_hand(site, "--key", "Spooler").code, marks(site)) == (0, 1)
