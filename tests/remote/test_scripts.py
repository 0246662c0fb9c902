"""What a script is given, and what comes back from it."""

import hashlib
import subprocess
import sys

import pytest

from remediator.config.inventory import Node
from remediator.model.facts import Probe
from remediator.model.plans import Call, Plan, Risk, Status
from remediator.model.secrets import conceal, names_in, reference
from remediator.remote.actions import read_plan, read_result
from remediator.remote.errors import Failed, NotSent
from remediator.remote.fleet import Fleet
from remediator.remote.jobs import OUTPUT_LIMIT
from tests.remote.support import AWKWARD, by_file, echoed, operation, scripted, site_of

TOKEN = reference("${REMOTE_TEST_TOKEN}")
PYTHON = {"Python": sys.executable}


def apply(fleet, script, parameters=None):
    return fleet.apply(scripted(fleet, script, parameters), timeout=120)


def note(path, **parameters):
    return Call(action="note.set", parameters={"file_path": str(path), **parameters})


def test_parameters_arrive_unchanged(warm):
    assert echoed(warm) == AWKWARD


def test_text_arrives_as_the_same_code_units(warm):
    texts = [text for text in AWKWARD if isinstance(text, str) and len(text) < 99] + ["\ud800"]
    script = "param($Texts) foreach ($t in $Texts) { [int[]]$t.ToCharArray() -join ' ' }"
    units = [memoryview(text.encode("utf-16-le", "surrogatepass")).cast("H") for text in texts]
    assert warm.run("N1", script, {"Texts": texts}) == [" ".join(map(str, u)) for u in units]


def test_numbers_keep_their_precision(warm):
    script = 'param($Numbers) foreach ($n in $Numbers) { "$($n.GetType().Name) $n" }'
    assert warm.run("N1", script, {"Numbers": [1, 2**40, 2**64, 10**40, 0.1]}) == [
        *["Int32 1", f"Int64 {2**40}", f"Decimal {2**64}", f"String {10**40}", "Double 0.1"]
    ]


def test_a_plain_endpoint_needs_no_stand_ins(shared, pwsh, tmp_path):
    command = [sys.executable, shared / "tools" / "winrm_node.py", "--", pwsh]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            reach = {"address": "127.0.0.1", "port": int(server.stdout.readline()), "ssl": False}
            node = Node(
                name="N1", username="lab", password="lab", receipt_dir=str(tmp_path), **reach
            )
            with Fleet(site_of(node)) as fleet:
                assert echoed(fleet) == AWKWARD
                assert apply(fleet, "'a'; exit 3").summary == "The script ended with exit code 3."
        finally:
            server.terminate()


@pytest.mark.parametrize(
    ("script", "status", "summary", "output"),
    [
        ("'a'; 2", "applied", "", "a\n2"),
        ("'a'; exit; 'b'", "applied", "", "a"),
        ("'a'; exit 3; 'b'", "failed", "exit code 3", "a"),
        ("function f { exit 4 }; try { f } finally { 'b' }", "failed", "exit code 4", "b"),
        ("'a'; break; 'b'", "applied", "", "a"),
        ("'a'; continue nowhere; 'b'", "applied", "", "a"),
        ("'a'; throw 'no good'", "failed", "no good", "a"),
        ("throw ''", "failed", "", ""),
        ("Get-Item /nowhere; 'b'", "failed", "/nowhere", ""),
        ("Write-Error soft -ErrorAction Continue; 'b'", "failed", "soft", "soft\nb"),
        ("Get-Item /nowhere -ErrorAction SilentlyContinue; 'b'", "applied", "", "b"),
        ("if ('unclosed'", "failed", "closing ')'", ""),
        ("param([Parameter(Mandatory=$true)]$Who, $Python)", "failed", "Who", ""),
        ("param($Python) & $Python -c 'exit(7)'", "failed", "exit code 7", ""),
        ("param($Python) & $Python -c 'exit(7)'; exit 0", "applied", "", ""),
        ("param($Python) & $Python -c 'import os; os.write(2, bytes([97]))'", "applied", "", "a"),
        ("$n = 1; function f { $script:n++ }; f; $n", "applied", "", "2"),
        ("$Request = $file = $result = 1; Write-Warning w; $Request", "applied", "", "1"),
    ],
)
def test_how_a_script_ends(warm, script, status, summary, output):
    change = scripted(warm, script, PYTHON)
    result = warm.apply(change, timeout=120)
    assert (result.status, result.output) == (status, output)
    assert summary in result.summary
    assert warm.inquire(change) == result


@pytest.mark.parametrize("script", ["'x' * 5000000", "1..3000 | ForEach-Object { 'y' * 99 }"])
def test_huge_output_is_cut_and_marked(warm, tmp_path, script):
    result = apply(warm, f"param($P) {script}; Set-Content $P 1", {"P": str(tmp_path / "end")})
    assert result.output[OUTPUT_LIMIT:] == f"\n[cut: the limit is {OUTPUT_LIMIT} characters]"
    assert (tmp_path / "end").exists()


def test_ordinary_state_ends_with_its_script_and_costs_no_session(warm):
    look = '"$a $b $(Test-Path Function:f) $PWD $ErrorActionPreference $LASTEXITCODE $($no.Such)"'
    before = apply(warm, look).output
    shells = warm.endpoint.requests["Create"]
    mess = "$a = $script:b = 1; function f {}; cd ..; Set-StrictMode -Version 2; Get-Date"
    apply(warm, f"{mess}; $ErrorActionPreference = 'Continue'; exit 9")
    assert apply(warm, look).output == before
    assert warm.endpoint.requests["Create"] == shells


def test_steps_files_and_probes_follow_each_other_in_one_session(fleet):
    def in_step():
        return apply(fleet, "$PID").value

    def in_file():
        call = Call(action="powershell", parameters=by_file("$PID"))
        return fleet.apply(operation(fleet.plan("N1", call)), timeout=120).value

    def in_probe():
        return fleet.sample("N1", Probe("mine", script="$PID"), target="N1").value

    turns = [in_step, in_probe, in_file, in_step, in_file, in_probe, in_step, in_step]
    [process] = {turn() for turn in turns}
    assert process > 0


@pytest.mark.parametrize(
    "script", ["$global:a = 1", "$env:A = 1", "function global:Get-Date { 1 }"]
)
@pytest.mark.parametrize("after_a_probe", [False, True])
def test_global_state_ends_with_its_session(warm, script, after_a_probe):
    if after_a_probe:
        assert warm.sample("N1", Probe("mine", script="1"), target="N1").value == 1
    assert apply(warm, script).status == Status.APPLIED
    assert apply(warm, '"$a$env:A$((Get-Date) -is [datetime])"').output == "True"


@pytest.mark.parametrize(
    ("script", "value", "detail"),
    [
        ("0", 0, ""),
        ("'2.5'", 2.5, ""),
        ("$true", 1, ""),
        ("@{ Value = 3; Detail = 'three' }", 3, "three"),
        ("", None, "returned nothing"),
        ("1; 2", None, "returned [1, 2]"),
        ("'many'", None, 'returned "many"'),
        ("[double]::NaN", None, "returned NaN"),
        ("throw 'unreadable'", None, "unreadable"),
        ("1; exit 2", None, "exit code 2"),
    ],
)
def test_a_reading_is_a_number_or_unknown(warm, script, value, detail):
    sample = warm.sample("N1", Probe("own", script=script), target="mail")
    assert (sample.target, sample.value) == ("mail", value)
    assert detail in sample.detail


@pytest.mark.parametrize("before", ["try { throw 'x' } catch { }", "switch (5) { 5 { } }"])
def test_a_pipeline_sees_its_first_item_after_a_catch_or_a_switch(warm, before):
    script = f"{before}; @(1, 2, 3 | Where-Object {{ $_ }}).Count"
    assert warm.sample("N1", Probe("own", script=script), target="N1").value == 3


def test_a_script_is_told_of_its_node(warm):
    assert warm.run("n1", "$Node") == {
        "Name": "N1",
        "Address": "127.0.0.1",
        "Via": False,
        "ClusterGroup": "EVS1",
        "ClusterKind": "group",
        "ClusterNodes": ["N1"],
        "Credential": None,
        "Vars": {"log_path": "D:\\logs"},
    }


def test_a_plan_is_applied_while_it_holds(warm, tmp_path):
    path = tmp_path / "note"
    plan = warm.plan("N1", note(path))
    assert (plan.changes, plan.risk, plan.data["patience"]) == (["Write 'hello'."], "medium", 120)
    assert plan.undo == [note(path, text="")]
    assert not path.exists()
    # A step may raise the risk, and the plan has been through the database.
    stored = plan.model_validate_json(plan.model_copy(update={"risk": Risk.HIGH}).model_dump_json())
    assert warm.apply(operation(stored), timeout=120).summary == "Replaced '' with 'hello'."
    assert warm.plan("N1", note(path)).status == "nothing_to_do"
    sample = warm.sample("N1", Probe("note.length", {"file_path": str(path)}), target="N1")
    assert (sample.value, sample.detail) == (5, "on N1")


@pytest.mark.parametrize("now", ["OLD", "o\u00adld", "hello", "sealed", "broken"])
def test_a_plan_that_no_longer_holds_changes_nothing(warm, tmp_path, now):
    path = tmp_path / "note"
    path.write_text("old")
    plan = warm.plan("N1", note(path))
    path.write_text(now, "utf-8")
    assert warm.apply(operation(plan), timeout=120).status == Status.STALE
    assert path.read_text("utf-8") == now


@pytest.mark.parametrize("change", [{"risk": Risk.LOW}, {"script_hash": "another"}])
def test_only_what_was_approved_is_applied(warm, tmp_path, change):
    plan = warm.plan("N1", note(tmp_path / "note")).model_copy(update=change)
    assert warm.apply(operation(plan), timeout=120).status == Status.STALE
    assert not (tmp_path / "note").exists()


@pytest.mark.parametrize(
    ("text", "summary", "undo"),
    [("refuse", "It would not.", []), ("throw", "It threw.", None), ("exit", "without an", None)],
)
def test_an_action_that_fails(warm, tmp_path, text, summary, undo):
    result = warm.apply(operation(warm.plan("N1", note(tmp_path / "n", text=text))), timeout=120)
    assert (result.status, result.undo) == (Status.FAILED, undo)
    assert summary in result.summary


def test_a_plan_that_throws_fails(warm, tmp_path):
    (tmp_path / "note").write_text("broken")
    with pytest.raises(Failed, match="It is broken"):
        warm.plan("N1", note(tmp_path / "note"))


def test_a_secret_is_sent_and_never_comes_back(warm, tmp_path, monkeypatch):
    monkeypatch.setenv("REMOTE_TEST_TOKEN", secret := 'hunter"2\\')
    plan = warm.plan("N1", note(tmp_path / "note", text=TOKEN))
    assert plan.changes == ["Write '${REMOTE_TEST_TOKEN}'."]
    result = warm.apply(operation(plan), timeout=120)
    assert result.summary == "Replaced '' with '${REMOTE_TEST_TOKEN}'."
    assert (tmp_path / "note").read_text() == secret
    at_the_cut = f"param($T) 'x' * {OUTPUT_LIMIT - 6} + $T; throw $T"
    change = scripted(warm, at_the_cut, {"T": TOKEN})
    result = warm.apply(change, timeout=120)
    assert result.summary == "${REMOTE_TEST_TOKEN}"
    assert "hunter" not in repr([change, result, warm.inquire(change)])


def test_an_undo_refers_to_the_secret_that_the_node_hid(warm, tmp_path, monkeypatch):
    monkeypatch.setenv("REMOTE_TEST_TOKEN", "hunter2")
    (tmp_path / "note").write_text("was hunter2")
    stored = warm.plan("N1", note(tmp_path / "note", text=TOKEN)).as_json()
    plan = Plan.model_validate(stored)
    assert warm.apply(operation(plan), timeout=120).status == Status.APPLIED
    warm.apply(operation(warm.plan("N1", plan.undo[0])), timeout=120)
    assert (tmp_path / "note").read_text() == "was hunter2"


def test_a_nodes_text_cannot_name_a_secret_that_it_was_not_sent(warm, tmp_path, monkeypatch):
    monkeypatch.setenv("REMOTE_TEST_TOKEN", "hunter2")
    (tmp_path / "note").write_text("${REMOTE_TEST_TOKEN}")
    plan = warm.plan("N1", note(tmp_path / "note"))
    assert warm.apply(operation(plan), timeout=120).status == Status.APPLIED
    warm.apply(operation(warm.plan("N1", plan.undo[0])), timeout=120)
    assert (tmp_path / "note").read_text() == "${REMOTE_TEST_TOKEN}"


@pytest.mark.parametrize(("sent", "names"), [("text", []), (TOKEN, ["REMOTE_TEST_TOKEN"])])
def test_a_results_undo_refers_only_to_what_was_sent(warm, sent, names):
    text = "${PATH} ${REMOTE_TEST_TOKEN}"
    undo = [{"action": "note.set", "parameters": {"text": text}}]
    answer = {"status": "applied", "summary": "", "undo": undo}
    node, call = warm.site.inventory.node("N1"), note("path", text=sent)
    parameters = read_result(warm.site, node, call, answer).undo[0].parameters
    assert (list(names_in(parameters)), conceal(parameters)) == (names, {"text": text})


def test_a_nodes_undo_cannot_hold_a_map_shaped_like_a_reference(warm):
    node, call = warm.site.inventory.node("N1"), note("path")
    undo = [{"action": "note.set", "parameters": {"text": dict(TOKEN)}}]
    answer = {"changes": ["x"], "risk": "low", "data": {}, "notes": [], "evidence": {}}
    with pytest.raises(Failed, match="reserved key"):
        read_plan(warm.site, node, call, answer | {"undo": undo})
    result = read_result(warm.site, node, call, {"status": "applied", "summary": "", "undo": undo})
    assert (result.status, result.undo) == (Status.APPLIED, None)
    assert "reserved key" in result.summary


def test_only_a_nodes_own_secrets_are_read(warm):
    with pytest.raises(NotSent, match="not among this node's vars"):
        warm.run("N1", "param($P) $P", {"P": reference("${PATH}")})


def test_a_via_node_runs_only_what_is_meant_for_its_gateway(warm, tmp_path):
    for call in note(tmp_path / "note"), Call(action="powershell", parameters={"script": "1"}):
        plan = warm.plan("OLD", call)
        assert plan.status == "cannot"
        assert "OLD itself" in plan.reason
        forged = operation(plan.model_copy(update={"status": "change"}))
        assert warm.apply(forged, timeout=120).status == Status.NOT_SENT
    assert "via N1" in warm.sample("OLD", Probe("own", script="1"), target="OLD").detail
    script = '"$($Node.Via) $($Node.Address)"'
    call = Call(action="powershell", parameters={"script": script, "runs_on": "gateway"})
    assert warm.apply(operation(warm.plan("OLD", call)), timeout=120).output == "True old.example"
    assert len(warm.endpoint.shells) == 1


def test_the_second_hop_travels_as_a_secure_string(warm):
    seen = []
    warm.endpoint.hooks.append(hook := lambda request: seen.append(request.payload))
    script = """$text = $Node.Credential.GetNetworkCredential().Password
        $hash = [Security.Cryptography.SHA256]::HashData([Text.Encoding]::UTF8.GetBytes($text))
        $Node.Credential.UserName, [Convert]::ToHexString($hash).ToLower(), $text"""
    digest = hashlib.sha256("hop-pässword".encode()).hexdigest()
    assert warm.run("OLD", script) == ["lab", digest, "<secret>"]
    warm.endpoint.hooks.remove(hook)
    assert b"<SS " in b"".join(seen)
    assert b"hop-p" not in b"".join(seen)


def test_an_actions_answers_are_cut_or_refused(warm, tmp_path):
    long = "x" * (OUTPUT_LIMIT + 1)
    result = warm.apply(operation(warm.plan("N1", note(tmp_path / "n", text=long))), timeout=120)
    assert (len(result.summary), result.summary[-7:]) == (OUTPUT_LIMIT, "x [cut]")
    with pytest.raises(Failed, match=r"^x+ \[cut\]$"):
        warm.run("N1", f"throw 'x' * {OUTPUT_LIMIT + 1}")
    (tmp_path / "n").write_text("x" * 500_000)
    with pytest.raises(Failed, match="over 1,000,000 characters"):
        warm.plan("N1", note(tmp_path / "n", text="short"))


@pytest.mark.parametrize(
    ("error", "summary"),
    [
        ("[UnauthorizedAccessException]::new('Nein.')", "Nein. (0x80070005)"),
        ("[Runtime.InteropServices.COMException]::new('Nein.', 0x8007052E)", "Nein. (0x8007052E)"),
        ("[IO.IOException]::new('Nein.', 0x8007052E)", "Nein. (0x8007052E)"),
        ("[IO.IOException]::new('Nein.', 0x80070020)", "Nein."),
    ],
)
def test_a_refused_logon_is_given_its_code_in_any_language(warm, error, summary):
    assert apply(warm, f"throw {error}").summary == summary


def test_an_object_comes_back_as_its_values(warm):
    script = (
        "[pscustomobject]@{ a = 1; b = [pscustomobject]@{} } | Add-Member ScriptProperty c { 2 }"
    )
    assert warm.run("N1", f"{script} -PassThru") == {"a": 1, "b": {}, "c": 2}
