"""PowerShell 5.1 logs a warning for a script with certain words, even in a comment, or for one
that computes a member's name. PowerShell 7 judges: it also finds the words inside longer ones."""

import json
import subprocess
from pathlib import Path

import pytest

from remediator.config.load import load_catalogue
from remediator.lab.powershell import find_pwsh

pytestmark = pytest.mark.slow

NEEDED = {
    # They compile the code that finds a file's holders, or a service's recovery actions.
    *("tracking.log_locked", "file.release", "service.restart"),
    # They compile the same code, to end a process or to ask whether Windows is shutting down.
    *("process.stop", "node.ready"),
    # They compile code to dump a process, to read the spooler's recovery actions, or for sessions.
    *("process.dump", "print.set_aside", "rdp.disconnected_mb", "rdp.diagnose", "rdp.log_off"),
    # They read the properties of a cluster resource, or of a search result in Active Directory.
    *("cluster.move", "service.start", "service.stop", "tracking.set"),
    *("service.stopped", "service.list_stopped"),
    *("cluster.witness_diagnose", "cluster.witness_reachable"),
}


def test_only_the_actions_and_probes_that_must_cause_a_warning():
    catalogue = load_catalogue()
    scripts = {
        f"{name} {file}": text
        for name, each in (catalogue.actions | catalogue.probes).items()
        for file, text in (each.scripts | each.libraries).items()
        if not file.endswith(".cs")
    }
    command = [find_pwsh(), "-NoProfile", "-File", Path(__file__).with_name("suspicious.ps1")]
    output = subprocess.check_output(command, input=json.dumps(scripts), text=True)
    found = json.loads(output)
    assert {key: text for key, text in found.items() if key.split()[0] not in NEEDED} == {}
    assert {key.split()[0] for key in found} == NEEDED
