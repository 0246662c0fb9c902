import base64
import itertools
import json
import signal
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from remediator.config.inventory import Node
from remediator.config.load import load_site
from remediator.lab.base import Refusal
from remediator.lab.winrm.shells import NS
from remediator.lab.world import Lab
from remediator.operator_commands.doctor_deep import events
from remediator.operator_commands.doctor_deep.report import CannotTry, DidNotHold, Finding, Report
from remediator.operator_commands.doctor_deep.trial import Trial
from tests.harness import TestSite, until

PLANTED = r"zq-mail7.zq-corp.example (192.0.2.77) for ZQCORP\zq-admin in C:\Users\zq-admin"


@contextmanager
def lab_site(profile, folder, **keys):
    """A lab whose first node is named ZQ-NODE, and whose account has `folder/zq-temp` as TEMP."""
    (folder / "zq-temp").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        for name in ("TMPDIR", "TMP"):
            patch.setenv(name, str(folder / "zq-temp"))
        with Lab(profile) as lab:
            nodes = lab.inventory()["nodes"]
            nodes["ZQ-NODE"] = {"address": "EXCH01"} | nodes.pop("EXCH01") | keys
            for log in ("Application", "System"):
                lab["EXCH01"].log_event(log, "ZqSource", 1, "error", ["zq"], PLANTED, count=3)
                lab["EXCH01"].log_event(log, "ZqRemoved", 2, "error", [], None)
            yield lab, TestSite(folder, {"nodes": nodes})


def left_in(site):
    return list(site.folder.glob("zq-temp/remediator-*"))


def deep(lab, site):
    """The public report, once it is known to hold nothing private and nothing else was changed."""
    ran = site.run("doctor", "--deep", "--node", "zq-node", "--json")
    said = (ran.out + ran.err).lower()
    endpoints = [server.endpoint for server in lab.servers.values() if server.endpoint]
    private = ["zq", "192.0.2", "127.0.0.1", "exch01", "jump01", lab.domain, str(site.folder)]
    private += [endpoint.password for endpoint in endpoints]
    assert [text for text in private if text.lower() in said] == []
    assert not lab.journal
    assert not [file for server in lab.servers.values() for file in server.receipts.iterdir()]
    assert not [file for endpoint in endpoints for file in endpoint.data.iterdir()]
    assert ran.code == (0 if ran.json["ok"] else 1)
    return ran.json, {each["check"]: each for each in ran.json["checks"]}


def having(status, checks):
    return {name for name, each in checks.items() if each["status"] == status}


def refusing(message):
    def answer(**_):
        raise Refusal(message)

    return answer


# Windows PowerShell compiles through files in TMP. PowerShell 7 does not, so TMP is noted instead.
NOTE_COMPILING = """
function global:Add-Type {
    Add-Content "$env:TMPDIR/../compiled-in" $env:TMP
    Microsoft.PowerShell.Utility\\Add-Type @args
}
"""


def add_to_shells(lab, text):
    for server in lab.servers.values():
        if server.endpoint:
            with (server.folder / "init.ps1").open("a") as init:
                init.write(text)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("profile", "windows", "untried"),
    [("windows", "10.0.17763", set()), ("2000", "5.0.2195", {"lock", "holder"})],
)
def test_a_healthy_node_holds_and_is_left_as_it_was(tmp_path, profile, windows, untried):
    with lab_site(profile, tmp_path) as (lab, site):
        add_to_shells(lab, NOTE_COMPILING)
        (compiled_in := tmp_path / "compiled-in").touch()
        report, checks = deep(lab, site)
        assert not any(each.endpoint.shells for each in lab.servers.values() if each.endpoint)
    assert not left_in(site)
    # The lab sees which files a shell has open only through /proc.
    assert having("failed", checks) <= (set() if sys.platform == "linux" else {"holder"}), checks
    assert having("not_tried", checks) == untried
    assert all("gateway" in checks[name]["detail"] for name in untried)
    assert all("remediator-doctor-" in line for line in compiled_in.read_text().splitlines())
    assert report["versions"]["windows"] == windows
    assert checks["messages"]["detail"].startswith("Of 8 events, 6 came with a message")


BROKEN_POWERSHELL = f"""
function global:Get-Item {{ }}
Remove-Item Alias:cmd.exe -ErrorAction Ignore
function global:cmd.exe {{ throw 'No cmd on {PLANTED} (0x80070002)' }}
$LabTypes['System.Management.Automation.PSCredential'] = {{
    $args[1].RemoveAt(0); [pscredential]::new($args[0], $args[1])
}}
"""


def garble_parameters(endpoint):
    dispatch, digits = endpoint.service.dispatch, itertools.cycle(range(2, 10))

    def garbling(request):
        for part in request.findall(".//rsp:Arguments", NS) + request.findall(".//rsp:Stream", NS):
            sent = base64.b64decode(part.text or "")
            if b"(1 + 1)" in sent:
                # Differently each time, so that a plan does not come out the same twice.
                garbled = sent.replace(b"(1 + 1)", b"(1 + %d)" % next(digits))
                part.text = base64.b64encode(garbled).decode()
        return dispatch(request)

    endpoint.service.dispatch = garbling


@pytest.mark.slow
def test_each_check_can_fail_and_the_folder_still_goes(tmp_path):
    with lab_site("windows", tmp_path) as (lab, site):
        server = lab["EXCH01"]

        def lose_files(_):
            for hold in tmp_path.glob("zq-temp/*/slow.hold"):
                hold.unlink(missing_ok=True)
            if not list(tmp_path.glob("zq-temp/*/*.hold")):
                for receipt in tmp_path.glob("zq-temp/*/*.receipt"):
                    receipt.unlink(missing_ok=True)

        add_to_shells(lab, BROKEN_POWERSHELL)
        garble_parameters(server.endpoint)
        server.endpoint.hooks.append(lose_files)
        server.routes["call", "files.lock"] = lambda **_: 0
        server.routes["call", "wmi.query"] = refusing(f"No RPC to {PLANTED} (0x800706BA)")
        server.events["System"].denied = True
        _, checks = deep(lab, site)
    assert not left_in(site)
    assert having("held", checks) == {"connection", "folder", "removal"}
    assert having("not_tried", checks) == {"messages"}
    for name, said in {
        "values": "changed: quotes",
        "credential": "did not reach the script whole",
        "errors": "cmdlet failed had the status `applied`",
        "stderr": "had the status `failed`",
        "recheck": "had not changed had the status `stale`",
        "receipt": "was sent again ran",
        "expiry": "given up had the status `applied`",
        "lock": "taken to be free",
        "holder": "did not name the process",
        "events": "System log cannot be read",
        "watch": "slow probe ended before a quick one",
    }.items():
        assert said in checks[name]["detail"]
    assert (checks["wmi"]["error"], checks["wmi"]["codes"]) == ("Failed", ["0x800706BA"])
    assert checks["stderr"]["codes"] == ["0x80070002"]


@pytest.mark.slow
def test_a_node_that_is_lost_half_way_is_said_to_keep_its_folder(tmp_path):
    with lab_site("windows", tmp_path) as (lab, site):
        endpoint = lab["EXCH01"].endpoint
        endpoint.hooks.append(lambda request: request.action == "Create" and left_in(site))
        _, checks = deep(lab, site)
    [folder] = left_in(site)
    assert having("failed", checks) == {"values", "removal"}
    assert having("held", checks) == {"connection", "folder"}
    assert f"{folder.name} may still be there" in checks["removal"]["detail"]


@pytest.mark.slow
def test_with_no_folder_only_what_reads_is_tried(tmp_path):
    with lab_site("2003", tmp_path) as (lab, site):
        (tmp_path / "zq-temp").rmdir()
        (tmp_path / "zq-temp").touch()
        _, checks = deep(lab, site)
    assert having("failed", checks) == {"folder"}
    assert {"errors", "stderr", "recheck", "receipt", "lock"} <= having("not_tried", checks)
    assert {"values", "events", "messages"} <= having("held", checks)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
def test_ctrl_c_during_a_change_removes_the_folder(tmp_path):
    with lab_site("windows", tmp_path) as (lab, site):
        command = ("doctor", "--deep", "--node", "ZQ-NODE")
        with site.spawn(*command, stdout=subprocess.PIPE, text=True) as process:
            until(lambda: list(tmp_path.glob("zq-temp/*/dropped.*.run")))
            process.send_signal(signal.SIGINT)
            shown = process.communicate()[0]
        assert not lab["EXCH01"].endpoint.shells
    assert not left_in(site)
    assert process.returncode == 130
    assert "held  removal" in shown


@pytest.mark.slow
def test_a_refused_account_is_named_only_without_json(tmp_path):
    with lab_site("windows", tmp_path, username=r"ZQCORP\zq-admin", password="zq") as (lab, site):
        _, checks = deep(lab, site)
        shown = site.run("doctor", "--deep", "--node", "ZQ-NODE").out
    assert (having("failed", checks), having("held", checks)) == ({"connection"}, set())
    assert checks["connection"]["error"] == "LogonRefused"
    assert r"ZQCORP\zq-admin" in shown
    assert "0 held, 1 did not hold" in shown


@pytest.mark.parametrize("chosen", ["", "--node A --node B", "--node A --group g", "--group g"])
def test_it_takes_exactly_one_node(tmp_path, chosen):
    ran = TestSite(tmp_path, {"nodes": {}}).run("doctor", "--deep", *chosen.split())
    assert (ran.code, ran.out) == (2, "")
    assert "exactly one node" in ran.err


@pytest.mark.slow
def test_empty_logs_and_missing_messages(tmp_path):
    with lab_site("2003", tmp_path) as (lab, written):
        site, server = load_site(written.config), lab["EXCH01"]
        node = site.inventory.node("ZQ-NODE")
        with closing(Trial(site, site.catalogue, Report(node, node), "")) as trial:
            for log in ("Application", "System"):
                server.events[log].clear()
            with pytest.raises(CannotTry, match="logs are empty"):
                events.reading(trial)
            server.log_event("System", "Removed", 2, "error", ["a"], None)
            with pytest.raises(DidNotHold, match="None of 1 event came with its message"):
                events.rendering(trial)


def test_a_name_that_looks_like_a_code_or_a_version_is_not_made_public():
    node = Node(name="A", address="a")
    text = (
        r"0x80070005.example \\0x80070006 zq-0x80070007 2150858843 (0x8007052E). fault 2150858793"
    )
    versions = {"windows": "10.0 zq", "clr": "4.0.30319.42000", "folder": "zq"}
    report = Report(node, node, versions, [Finding("wmi", "failed", "It failed.", "Failed", text)])
    public = report.public()
    assert public["checks"][0]["codes"] == ["0x8007052E", "2150858793"]
    assert (public["versions"]["windows"], public["versions"]["clr"]) == (None, "4.0.30319.42000")
    assert "zq" not in json.dumps(public)
