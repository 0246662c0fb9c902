"""A script file runs as `powershell -File` would run it, and gives a value and a log."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from remediator.config.load import load_catalogue
from remediator.lab.winrm.endpoint import Endpoint
from remediator.model.calls import Diagnose
from remediator.model.facts import Probe
from remediator.model.plans import Call, Status
from remediator.model.secrets import reference
from remediator.remote import step_log
from remediator.remote.fleet import Fleet
from tests.remote.support import (
    by_file,
    contents,
    count,
    counting,
    node_at,
    operation,
    run_logged,
    site_of,
    until,
)

TOKEN = reference("${REMOTE_TEST_TOKEN}")
EXIT_1 = f"& '{sys.executable}' -c 'exit(1)'"
WARN = f"& '{sys.executable}' -c 'import os; os.write(2, bytes([97]))'"
IGNORE = {"ignore_errors": True}
either_way = pytest.mark.parametrize("given", [by_file, lambda script: {"script": script}])


@pytest.mark.parametrize(
    ("script", "keys", "failure", "output"),
    [
        ("'a'; exit; 'b'", {}, None, "a"),
        ("'a'; exit 3; 'b'", IGNORE, "exit code 3", "a"),
        ("exit 3010", {"ok_exit_codes": [0, 3010]}, None, ""),
        ("exit -2147024891", {"ok_exit_codes": 0x80070005}, None, ""),
        ("'a'", {"ok_exit_codes": [1]}, "exit code 0", "a"),
        ("function f { exit 4 }; try { f } finally { 'b' }", {}, "exit code 4", "b"),
        ("$Host.SetShouldExit(5); 'a'", {}, "exit code 5", "a"),
        (f"{EXIT_1}; if ($LASTEXITCODE -ge 8) {{ throw }}; 'copied'", {}, None, "copied"),
        (EXIT_1, {}, None, ""),
        (f"{EXIT_1}; exit $LASTEXITCODE", {}, "exit code 1", ""),
        (f"{EXIT_1}; $MyInvocation.InvocationName -like '*.ps1'", {}, None, "True"),
        ("if ($MyInvocation.InvocationName -ne '.') { exit 2 }", {}, "exit code 2", ""),
        (f"{WARN}; 'b'", {}, None, "b"),
        ("Get-Item /nowhere; 'b'", {}, "/nowhere", "b"),
        ("Get-Item /nowhere; 'b'", IGNORE, None, "b"),
        ("1 / 0; no-such-program; 'b'", {}, "divide by zero", "b"),
        ("1 / 0; no-such-program; 'b'", IGNORE, None, "b"),
        ("Get-Item /nowhere -ErrorAction SilentlyContinue; 'b'", {}, None, "b"),
        ("Get-Item /nowhere 2>$null; try { throw 'x' } catch { }; 'b'", {}, None, "b"),
        ("$ErrorActionPreference = 'Stop'; Get-Item /nowhere; 'b'", IGNORE, "/nowhere", ""),
        ("'a'; throw 'no good'; 'b'", IGNORE, "no good", "a"),
        ("'a'; break; 'b'", {}, None, "a"),
        ("if ('unclosed'", IGNORE, "closing ')'", ""),
        ("param([Parameter(Mandatory=$true)]$Who) 'ran'", IGNORE, "Who", ""),
        ("param([int]$N) 'ran'", IGNORE | {"parameters": {"N": "many"}}, "many", ""),
        (
            "[CmdletBinding()] param() try { 1 / 0 } catch { $PSCmdlet.ThrowTerminatingError($_) }",
            IGNORE,
            "divide by zero",
            "",
        ),
        ("do { $a = Read-Host 'Name' } until ($a)", IGNORE, "Read-Host (Name)", ""),
        (
            'param([switch]$A, [switch]$B = $true, [int[]]$C) "$A $B $C"',
            {"parameters": {"A": True, "B": False, "C": [1, 2]}},
            None,
            "True False 1 2",
        ),
        ("$n = 1; function f { $global:n++ }; f; $n", {}, None, "2"),
        (
            '"$ErrorActionPreference $($Error.Count) [$Request$file$Secrets]"',
            {},
            None,
            "Continue 0 []",
        ),
        (
            "cls; $Host.UI.RawUI.WindowTitle = 'x'; 1 | Out-Host; 2 | Out-Default; 'b'",
            {},
            None,
            "b",
        ),
        ("Set-StrictMode -Version Latest; $Node.Name; exit 6", {}, "exit code 6", "N1"),
    ],
)
def test_how_a_file_ends(warm, script, keys, failure, output):
    result, _ = run_logged(warm, by_file(script) | keys)
    assert (result.status, result.output) == ("failed" if failure else "applied", output)
    assert (failure or "ran to its end") in result.summary


@pytest.mark.parametrize(
    ("script", "keys", "status"),
    [
        ("'a'; exit 3", {"ok_exit_codes": [3]}, "applied"),
        ("Get-Item /nowhere; 'a'", IGNORE, "applied"),
        (f"Get-Item /nowhere; {WARN} 2>$null; 'a'", IGNORE, "applied"),
        ("'a'; throw 'no'", IGNORE, "failed"),
    ],
)
def test_a_script_in_the_playbook_takes_the_same_keys(warm, script, keys, status):
    result, _ = run_logged(warm, {"script": script} | keys)
    assert (result.status, result.value) == (status, "a")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_arrives_byte_for_byte(warm, encoding):
    script = "'é'\r\n[Convert]::ToHexString([IO.File]::ReadAllBytes($PSCommandPath))\r\n"
    content = script.encode(encoding)
    letter, arrived = run_logged(warm, by_file(content))[0].value
    assert bytes.fromhex(arrived) == content
    assert letter == "é" or encoding == "cp1252"


def test_helpers_are_beside_the_script_and_all_is_removed_afterwards(warm):
    files = {
        "my tools/it's [1] $x.ps1": '. "$PSScriptRoot/../lib/a.ps1"; Get-A; $PSScriptRoot',
        "lib/a.ps1": "function Get-A { 'from a' }",
    }
    result, _ = run_logged(warm, {"contents": contents(files)})
    running = warm.endpoint.data / "Remediator" / "running"
    assert result.value[0] == "from a", result
    assert result.value[1].startswith(str(running))
    assert list(running.iterdir()) == []


@either_way
@pytest.mark.parametrize(
    ("line", "missing"),
    [
        ("#Requires -Modules NoSuchModule", "the module NoSuchModule"),
        ("#requires -Version 99\n$a ??? new syntax {", "PowerShell 99 or later"),
        ("#Requires -PSEdition Desktop", "the Desktop edition"),
        ("#Requires -PSSnapin Some.SnapIn -Version 2", "the snap-in Some.SnapIn"),
        (
            "#Requires -Modules @{ModuleName='Microsoft.PowerShell.Utility'; ModuleVersion='99.0'}",
            "99.0",
        ),
        ("#Requires -Version 5.1\n#Requires -Modules Microsoft.PowerShell.Utility", None),
        ("#Requires -RunAsAdministrator", None),
        ("<#\n#Requires -Version 99\n#>\n$a = @'\n#Requires -Version 99\n'@", None),
    ],
)
def test_an_unmet_requirement_cannot_be_planned(warm, given, line, missing):
    plan = warm.plan("N1", Call(action="powershell", parameters=given(f"{line}\n'ran'")))
    if missing:
        assert (plan.status, plan.changes) == ("cannot", [])
        assert missing in plan.reason
    else:
        assert warm.apply(operation(plan), timeout=120).output == "ran"


@either_way
def test_a_requirement_is_checked_again_when_the_script_runs(warm, given):
    call = Call(action="powershell", parameters=given("#Requires -Modules Gone\n'ran'") | IGNORE)
    plan = warm.plan("N1", call).model_copy(update={"status": "change"})
    result = warm.apply(operation(plan), timeout=120)
    assert (result.status != Status.APPLIED, result.output) == (True, "")
    assert "Gone" in result.summary


@either_way
def test_a_script_with_no_requirement_is_planned_without_the_node(fleet, endpoint, given):
    assert fleet.plan("N1", Call(action="powershell", parameters=given("1"))).status == "change"
    assert not endpoint.requests["Create"]


@pytest.mark.parametrize(
    ("script", "value"),
    [
        ("", None),
        ("'a'", "a"),
        ("1; 'b'; $true; 2.5", [1, "b", True, 2.5]),
        (", @(1)", [1]),
        ("[pscustomobject]@{ MB = 4200; Stuck = '/a', '/b' }", {"MB": 4200, "Stuck": ["/a", "/b"]}),
        ("@{ Keys = @(); Count = @{ 1 = $null } }", {"Keys": [], "Count": {"1": None}}),
        ("[DayOfWeek]'Monday'; [version]'1.2'; [double]::NaN", ["Monday", "1.2", "NaN"]),
        ("[double]::PositiveInfinity", "Infinity"),
        ("[datetime]'2030-01-02T03:04:05Z'", "2030-01-02T03:04:05.0000000Z"),
        ("[pscustomobject]@{ A = 1 } | Format-List", "\nA : 1"),
        ("Write-Warning w; Write-Host h; 7", 7),
        ("[pscustomobject]@{} | Add-Member ScriptProperty A { 1 + 1 } -PassThru", {"A": 2}),
        (
            "class A { [string]ToString() { return 'a' } }; class B { $A = [A]@{} }; [B]@{}",
            {"A": "a"},
        ),
    ],
)
@either_way
def test_the_output_is_also_a_value(warm, given, script, value):
    assert run_logged(warm, given(script))[0].value == value


def test_a_files_own_help_is_laid_out_as_at_a_console(warm):
    script = "<#\n.SYNOPSIS\nSays hello.\n#>\nparam()\nGet-Help $PSCommandPath"
    assert "SYNOPSIS Says hello." in " ".join(run_logged(warm, by_file(script))[0].output.split())


@either_way
def test_objects_that_lead_to_each_other_end_as_text(warm, given):
    script = "$a = @{}; $a.Self = $a; $a; Get-Item $PSHOME; Get-Process -Id $PID"
    loop, folder, process = run_logged(warm, given(script))[0].value
    assert json.dumps(loop) == '{"Self": ' * 6 + '"System.Collections.Hashtable"' + "}" * 6
    assert (folder["Exists"], type(folder["Parent"])) == (True, str)
    assert process["Id"] > 0


@pytest.mark.parametrize(
    "script",
    ["1..5001", "'x' * 300000", '$a = @{}; 1..9 | ForEach-Object { $a["$_" * 999] = $a }; $a'],
)
def test_a_value_is_whole_or_absent(warm, script):
    result, _ = run_logged(warm, {"script": script})
    assert (result.status, result.value) == (Status.APPLIED, None)
    assert "too large to be kept as `value`" in result.summary


def test_a_value_cannot_pass_for_a_secret(warm):
    result, _ = run_logged(warm, {"script": "@{ '$reference' = '', 'REMOTE_TEST_TOKEN', '' }"})
    assert (result.status, result.value) == (Status.APPLIED, None)


@either_way
def test_messages_go_to_the_log_and_survive_in_the_receipt(warm, given):
    script = f"""Write-Host Check -NoNewline; Write-Host ed 3 -NoNewline
        function f {{ Write-Warning w; 1 }}; $kept = f
        Write-Verbose unseen; Write-Verbose v -Verbose; Write-Warning unseen 3>$null
        {WARN}; Write-Error e -ErrorAction Continue; $kept"""
    change = operation(warm.plan("N1", Call(action="powershell", parameters=given(script))))
    result, log = run_logged(warm, change)
    assert log[:4] == [["host", "Checked 3"], ["warning", "w"], ["verbose", "v"], ["stderr", "a"]]
    assert [(stream, text[-1]) for stream, text in log[4:]] == [("error", "e")]
    assert result.value == 1
    log.clear()
    assert warm.inquire(change) == result
    assert len(log) == 5


@pytest.mark.parametrize("version", ["2.0", "4.0"])
def test_messages_are_logged_where_they_cannot_be_redirected(pwsh, tmp_path, version):
    (tmp_path / "init.ps1").write_text(f"$PSVersionTable.PSVersion = [version]'{version}'")
    script = "Write-Host a b -ForegroundColor Red; Write-Warning w; Write-Verbose v -Verbose; 1"
    with (
        Endpoint(pwsh, init=tmp_path / "init.ps1") as endpoint,
        Fleet(site_of(node_at(endpoint))) as fleet,
    ):
        for given in {"script": script}, by_file(script):
            result, log = run_logged(fleet, given)
            assert result.value == 1
            assert sorted(log) == [["host", "a b"], ["verbose", "v"], ["warning", "w"]]


def test_a_long_log_keeps_its_start_and_its_end(warm):
    script = "Write-Host ('x' * 5000); 2..1200 | ForEach-Object { Write-Host $_ }"
    texts = [text for _, text in run_logged(warm, by_file(script))[1]]
    assert texts[0] == "x" * 2000 + " [cut]"
    assert texts[999:1002] == ["1000", "150 lines are left out here.", "1151"]
    assert texts[-1] == "1200"


@either_way
def test_a_secret_is_in_neither_the_value_nor_the_log(warm, monkeypatch, given):
    monkeypatch.setenv("REMOTE_TEST_TOKEN", "8675309")
    script = "param($T) Write-Host ('x' * 1996 + $T); @{ $T = [int]$T; a = \"is $T\" }"
    result, log = run_logged(warm, given(script) | {"parameters": {"T": TOKEN}})
    mark = "${REMOTE_TEST_TOKEN}"
    assert result.value == {mark: mark, "a": f"is {mark}"}
    assert "8675" not in repr([result, log])


@either_way
def test_the_log_is_read_while_the_step_runs_and_after_it_dies(fleet, endpoint, monkeypatch, given):
    monkeypatch.setattr(step_log, "FIRST_WAIT", 0.1)
    script = "Write-Host 'half way'; while ($true) { Start-Sleep -Milliseconds 50 }"
    change = operation(fleet.plan("N1", Call(action="powershell", parameters=given(script))))
    heard = []
    fleet.keep_log = lambda id, first, lines: heard.append((id, first, lines))
    assert fleet.apply(change, timeout=120, stop=lambda: bool(heard)).status == Status.RUNNING
    assert heard[0] == (change.id, 0, [["host", "half way"]])
    for shell in list(endpoint.shells.values()):
        shell.close()
    with Fleet(fleet.site) as next_controller:
        next_controller.keep_log = lambda *what: recovered.append(what)
        recovered = []
        assert next_controller.inquire(change).status == Status.LOST
    assert recovered == heard[:1]


@pytest.mark.parametrize(
    ("script", "keys", "value"),
    [
        ("param($N) Write-Host x; Write-Warning y; $N + 1", {}, 3),
        ("Get-Item /nowhere; 1", {}, None),
        ("Get-Item /nowhere; 1", IGNORE, 1),
        ("#Requires -Modules Gone\n1", IGNORE, None),
    ],
)
def test_a_probe_can_be_a_file(warm, script, keys, value):
    probe = Probe("own", {"N": 2}, script="", options=by_file(script) | keys)
    assert warm.sample("N1", probe, target="N1").value == value


def diagnosis(fleet, call, timeout=120):
    return Diagnose(id="r-1.1.1.1", plan=fleet.plan("N1", call), timeout=timeout)


def own(script, **parameters):
    return Call(action="powershell", parameters=by_file(script) | {"parameters": parameters})


def test_a_diagnosis_has_a_value_and_no_receipt(fleet, endpoint):
    result = fleet.diagnose(diagnosis(fleet, own("@{ MB = 1 }")))
    assert (result.status, result.value) == (Status.APPLIED, {"MB": 1})
    assert fleet.diagnose(diagnosis(fleet, own("exit 2"))).status == Status.FAILED
    assert not list(endpoint.data.rglob("*.receipt"))


def test_a_diagnosis_is_refused_unless_it_is_as_planned_and_only_reads(warm, tmp_path):
    request = diagnosis(warm, own("param($P) Set-Content $P 1", P=str(tmp_path / "note")))
    moved = request.plan.binding.model_copy(update={"destinations": {}})
    request = request.model_copy(
        update={"plan": request.plan.model_copy(update={"binding": moved})}
    )
    change = diagnosis(warm, Call(action="note.set", parameters={"file_path": f"{tmp_path}/note"}))
    for each, why in (request, "changed since the plan"), (change, "not declared `read_only`"):
        result = warm.diagnose(each)
        assert (result.status, why in result.summary) == (Status.FAILED, True)
    assert not (tmp_path / "note").exists()


def test_an_action_that_is_declared_read_only_can_diagnose(fleet, tmp_path):
    folder = tmp_path / "pool.look"
    folder.mkdir()
    (folder / "action.yaml").write_text("{summary: Looks., read_only: true}")
    (folder / "plan.ps1").write_text("@{ changes = 'Look.' }")
    (folder / "apply.ps1").write_text("@{ summary = 'Seen.'; value = @{ MB = 7 } }")
    fleet.update(replace(fleet.site, catalogue=load_catalogue(tmp_path)))
    result = fleet.diagnose(diagnosis(fleet, Call(action="pool.look")))
    assert (result.status, result.summary, result.value) == (Status.APPLIED, "Seen.", {"MB": 7})


def test_diagnoses_that_hang_hold_up_no_probe_or_change_and_can_be_stopped(fleet, tmp_path):
    script = "param($P) Write-Host stuck; Add-Content $P x; while ($true) { Start-Sleep 1 }"
    request, stops, heard = diagnosis(fleet, own(script, P=f"{tmp_path}/hung")), [], []
    fleet.keep_log = lambda id, first, lines: heard.extend(lines)
    with ThreadPoolExecutor(5) as pool:
        hung = [pool.submit(fleet.diagnose, request, stop=lambda: bool(stops)) for _ in range(5)]
        try:
            until(lambda: count(tmp_path, "hung"))
            assert fleet.sample("N1", Probe("own", script="1"), target="N1").value == 1
            assert fleet.apply(counting(fleet, tmp_path), timeout=120).output == "counted"
            assert count(tmp_path, "hung") == 1
        finally:
            stops.append(True)
    assert {each.result().status for each in hung} == {Status.FAILED}
    assert ["host", "stuck"] in heard
