"""The wrappers, on the Windows build of PowerShell and Win32's own file sharing."""

import re

import pytest

from remediator.lab.winrm.endpoint import Endpoint
from remediator.model.plans import Status
from remediator.remote import step_log
from remediator.remote.fleet import Fleet
from tests.remote.support import (
    AWKWARD,
    by_file,
    contents,
    count,
    counting,
    echoed,
    node_at,
    run_logged,
    scripted,
    site_of,
)

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def fleet(wine):
    with (
        Endpoint(wine.command, env=wine.env) as endpoint,
        Fleet(site_of(node_at(endpoint))) as fleet,
    ):
        yield fleet


def test_parameters_arrive_unchanged(fleet):
    assert echoed(fleet) == AWKWARD


@pytest.mark.parametrize(
    ("script", "status", "summary"),
    [
        ("'a'; break", "applied", ""),
        ("'a'; exit 3", "failed", "exit code 3"),
        ("'a'; throw 'no good'", "failed", "no good"),
        (r"'a'; Get-Item C:\nowhere", "failed", "nowhere"),
    ],
)
def test_how_a_script_ends(fleet, script, status, summary):
    result = fleet.apply(scripted(fleet, script), timeout=120)
    assert (result.status, result.output) == (status, "a")
    assert summary in result.summary


def test_a_receipt_is_held_and_then_answers(wine, fleet):
    folder = wine.drive / "counting"
    folder.mkdir()
    change = counting(fleet, r"C:\counting", wait=True)
    fleet.apply(change, timeout=120, stop=lambda: count(folder))
    assert fleet.inquire(change).status == Status.RUNNING
    (folder / "go").touch()
    assert fleet.apply(change, timeout=120).output == fleet.inquire(change).output == "counted"
    assert count(folder) == 1
    assert list(wine.drive.glob("users/*/AppData/Local/Remediator/receipts/*.receipt"))


def test_a_file_runs_with_its_helper_and_a_programs_exit_code(wine, fleet):
    script = r"""#Requires -RunAsAdministrator
        . "$PSScriptRoot\..\lib\a.ps1"; Write-Host "in $PSScriptRoot"; cmd.exe /c exit 1
        @{ Said = Get-A; Code = $LASTEXITCODE }"""
    files = {"my tools/it.ps1": script.encode("utf-16"), "lib/a.ps1": "function Get-A { 'a' }"}
    result, [(_, said)] = run_logged(fleet, {"contents": contents(files)})
    assert (result.status, result.value) == (Status.APPLIED, {"Said": "a", "Code": 1})
    assert re.fullmatch(r"in C:\\.*\\AppData\\Local\\Remediator\\running\\\w+\\my tools", said)
    assert not list(wine.drive.glob("users/*/AppData/Local/Remediator/running/*"))


def test_the_execution_policy_holds_for_a_file(wine):
    strict = wine.env | {"PSExecutionPolicyPreference": "Restricted"}
    with Endpoint(wine.command, env=strict) as endpoint, Fleet(site_of(node_at(endpoint))) as fleet:
        result, _ = run_logged(fleet, by_file("'ran'") | {"ignore_errors": True})
    assert (result.status, result.output) == (Status.FAILED, "")
    assert "Set-ExecutionPolicy" in result.summary


def test_logs_are_read_while_they_are_open_for_writing(wine, fleet, monkeypatch):
    monkeypatch.setattr(step_log, "FIRST_WAIT", 0.1)
    (wine.drive / "logs").mkdir()
    script = r"""$file = [IO.File]::Open('C:\logs\a.log', 'Create', 'Write', 'Read')
        $file.WriteByte(120); $file.Flush(); Write-Host open
        while (-not (Test-Path C:\logs\go)) { Start-Sleep -Milliseconds 50 }; $file.Close()"""
    change, heard = scripted(fleet, script), []
    monkeypatch.setattr(fleet, "keep_log", lambda id, first, lines: heard.extend(lines))
    try:
        fleet.apply(change, timeout=120, stop=lambda: bool(heard))
        assert heard == [["host", "open"]]
        [path] = fleet.list_files("N1", r"C:\logs\*.LOG", 9, stop=lambda: False).paths
        assert fleet.read_file("N1", path, 9, stop=lambda: False) == (b"x", 1)
    finally:
        (wine.drive / "logs" / "go").touch()
    assert fleet.apply(change, timeout=120).status == Status.APPLIED
