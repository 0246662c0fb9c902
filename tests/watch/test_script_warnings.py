"""Counts the "suspicious script" warnings (event 4104 on Windows) that PowerShell itself logs."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from remediator.config.settings import Settings
from remediator.lab.winrm.endpoint import Endpoint
from remediator.model.facts import Heard
from remediator.model.plans import Status
from remediator.remote.fleet import Fleet
from tests.harness import node_entry
from tests.remote.support import by_file, run_logged, scripted

pytestmark = pytest.mark.system

PLAYBOOK = {
    "probes": {"mine": {"script": "0", "every": "200ms"}},
    "trigger": {"probe": "mine", "above": 1},
}


@pytest.fixture
def logged(pwsh, tmp_path):
    """An endpoint, and a function that gives the text of each script that it has warned of."""
    library, log = tmp_path / "syslog.so", tmp_path / "syslog"
    source = Path(__file__).with_name("syslog_to_file.c")
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, source], check=True)
    log.touch()
    with Endpoint(pwsh, env={"LD_PRELOAD": str(library), "SYSLOG_FILE": str(log)}) as endpoint:
        yield endpoint, lambda: re.split(r"Scriptblock text \(1 of \d+\):", log.read_text())[1:]


def test_each_shell_of_a_watch_causes_one_warning_and_a_fix_none(logged, watching, tmp_path):
    endpoint, warnings = logged
    site = watching.site({"nodes": {"N1": node_entry(endpoint, tmp_path)}}, PLAYBOOK)
    site = replace(site, settings=Settings.model_validate({"policy": {"mode": "act"}}))
    with Fleet(site) as fleet:
        watching.start(fleet, site, "N1")
        watching.until(lambda: len(watching.samples) >= 10 and len(watching.of(Heard)) >= 10)
        assert fleet.apply(scripted(fleet, "1"), timeout=120).status == Status.APPLIED
        script = "#Requires -Version 2\nWrite-Host a; @{ b = Get-Date }"
        assert run_logged(fleet, by_file(script))[0].status == Status.APPLIED
        assert fleet.list_files("N1", f"{tmp_path}/*", 1, stop=lambda: False).paths
        # The fix took the watch's shell, so the watch goes on in a second one.
        watching.until(lambda: len(warnings()) >= 2)
        watching.settle("N1")
        watching.stop()
        before = warnings()
        assert len(before) == 2, before
        assert all("EventLogReader" in each for each in before)

        fleet.run("N1", "[IntPtr]::Size")
        assert "IntPtr" in warnings()[2]
