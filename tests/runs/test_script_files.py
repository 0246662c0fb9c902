"""Script files and their logs, through the command and the daemon."""

import json
import subprocess

from remediator.remote import step_log
from remediator.store import step_logs
from tests.harness import until

HOLD = """param($Folder)
Write-Host 'Checked 3 folders.'
while (-not (Test-Path "$Folder/go")) { Start-Sleep -Milliseconds 50 }
Write-Warning 'One is nearly full.'
[pscustomobject]@{ MemoryMB = 4200 }
"""


def add(site, script, **keys):
    site.write("scripts/Fix.ps1", script)
    given = {"file": "scripts/Fix.ps1", "parameters": {"Folder": "{{ folder }}"}}
    site.add({"name": "fix", "steps": [{"action": "powershell", "with": given} | keys]})


def running(site):
    command = "run", "--playbook", "fix", "--node", "PRINT01", "--wait"
    return site.spawn(*command, stdout=subprocess.DEVNULL)


def test_a_log_can_be_followed_and_is_in_no_record_or_notice(site, monkeypatch):
    monkeypatch.setattr(step_log, "FIRST_WAIT", 0.1)
    add(site, HOLD.replace("'Checked 3 folders.'", "('Checked {0} folders.' -f 3)"), risk="low")
    with site.daemon(), running(site):
        run = site.record("operation.sent")["run"]
        with site.spawn("show", run, "--follow", stdout=subprocess.PIPE, text=True) as follower:
            next(line for line in follower.stdout if "Checked 3 folders." in line)
            site.write("spool/go", "")
            rest = follower.stdout.read()
            assert follower.wait() == 0
    assert rest.index("warning  One is nearly full.") < rest.index("ran to its end")
    assert "Checked 3" not in rest
    shown = site.run("show", run, "--json").json
    assert [(x["stream"], x["text"]) for x in shown["log"]] == [
        ("host", "Checked 3 folders."),
        ("warning", "One is nearly full."),
    ]
    assert shown["operations"][0]["result"]["value"] == {"MemoryMB": 4200}
    assert "Checked 3" not in json.dumps([site.records(), site.notices()])

    step = shown["log"][0]["step"]
    step_logs.keep(site.db, step, 0, [["host", "Checked 3 folders."]])
    assert len(site.rows("step_logs")) == 2
    step_logs.keep(site.db, step, 0, [["host", "Again\0"]])
    assert [row.text for row in site.rows("step_logs")] == ["Again\ufffd"]


def test_the_log_outlives_the_controller(site):
    add(site, HOLD.replace("while", "Set-Content $Folder/began x; while"), risk="low")
    with site.spawn("daemon", stderr=subprocess.DEVNULL) as daemon:
        site.record("site.loaded")
        with running(site):
            until((site.folder / "spool" / "began").exists)
            daemon.kill()
    site.write("spool/go", "")
    with site.daemon():
        site.record("operation.applied")
    assert [row.stream for row in sorted(site.rows("step_logs"))] == ["host", "warning"]


def test_an_edit_is_loaded_but_changes_no_run_that_has_begun(site):
    add(site, "'as approved'")
    with site.daemon(), running(site):
        assert "'as approved'" in site.pending().plan["changes"][-1]
        site.write("scripts/Fix.ps1", "'edited later'")
        assert site.record("site.loaded", 2)["detail"]["changes"] == ["playbook fix changed"]
        site.answer("approve")
        assert site.record("operation.applied")["detail"]["result"]["output"] == "as approved"


def test_a_probe_is_watched_once_its_missing_file_is_saved(site):
    probe = {"file": "scripts/Age.ps1", "every": "200ms"}
    steps = [{"action": "powershell", "with": {"script": "1"}}]
    watched = {"probes": {"age": probe}, "trigger": {"probe": "age", "above": 5}, "steps": steps}
    with site.daemon():
        site.record("site.loaded")
        site.add({"name": "old"} | watched)
        assert "there is no scripts/Age.ps1" in site.record("site.refused")["summary"]
        site.write("scripts/Age.ps1", "Write-Host 'Measuring.'; 7")
        site.record("incident.opened")
    assert {row.value for row in site.rows("samples") if row.probe.startswith("age")} == {7}
    assert (len(site.records("site.refused")), len(site.records("site.loaded"))) == (1, 2)
