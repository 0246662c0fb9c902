"""One site is put through good and bad days, and all that it gives out is searched for secrets."""

import getpass
import html
import os
import re
import stat
from base64 import b64encode
from secrets import token_hex

import pytest
import requests

from remediator.lab.winrm.endpoint import Endpoint
from tests.evidence.leaks import files_in, found_in, rows_in
from tests.evidence.receivers import records_of, syslog_receiver, web_server
from tests.harness import TestSite, free_port, node_entry, until

pytestmark = pytest.mark.slow

# Only these are looked for. Each password has more, which JSON, XML or a URL would escape.
_KINDS = """LOGON REFUSED HOP FILE VAR HEARTBEAT DATABASE
NOTIFY NOTIFY_LOGON FAILING APPROVER SLACK_BOT SLACK_APP MATRIX"""
SECRETS = {name: token_hex(10) for name in _KINDS.split()}
PASSWORD = {name: f"{secret}\"'<ä>\\%" for name, secret in SECRETS.items()}

GIVEN = {"Var": "{{ token }}", "File": "Bearer {{ filed }}", "Folder": "{{ folder }}"}
START = """param($Var, $File, $Folder)
$all = "$Var $File $($Node.Credential.GetNetworkCredential().Password)"
"""
ECHO = """Set-Content (Join-Path $Folder arrived) $all
Write-Host $all; Write-Warning $all; Write-Verbose -Verbose $all
"echoed $all"; $PSBoundParameters"""


def step(script, **keys):
    own = {"script": START + script, "parameters": dict(GIVEN)}
    return {"action": "powershell", "with": own} | keys


def probe(script):
    return {"script": START + script, "parameters": dict(GIVEN), "every": "1h"}


PLAYBOOK = {
    "name": "tell-all",
    "probes": {
        "sick": probe("@{ value = 1; detail = $all }"),
        "throws": probe("throw $all"),
        "no_number": probe("$all"),
    },
    "trigger": {"any": [{"probe": name, "above": 0} for name in ("sick", "throws", "no_number")]},
    "steps": [step(ECHO), step('Write-Error "thrown $all"', risk="low")],
}


class Days:
    """`seen` is everything given out, by where it was seen."""

    def __init__(self, folder, endpoint, chat, monitor, receiver):
        self.chat, self.monitor, self.receiver = chat, monitor, receiver
        self.seen, self.secrets = {}, dict(SECRETS)
        self.console = f"http://127.0.0.1:{free_port()}"
        good = node_entry(
            endpoint,
            folder / "receipts",
            password="${LOGON}",
            second_hop={"username": "hop", "password": "${HOP}"},
        )
        refused = good | {"password": PASSWORD["REFUSED"]}
        given = {"token": "${VAR}", "filed": "${file:token.txt}", "folder": str(folder)}
        failing = f"http://127.0.0.1:{monitor.port}"
        self.site = TestSite(
            folder,
            {"defaults": {"vars": given}, "nodes": {"GOOD": good, "REFUSED": refused}},
            PLAYBOOK,
            policy={"mode": "act"},
            notify=[
                "${NOTIFY}",
                f"json://127.0.0.1:{monitor.port}/{SECRETS['FAILING']}",
                {"slack": "C1"},
                {"matrix": "!ops:example.org"},
            ],
            slack={"bot_token": "${SLACK_BOT}", "app_token": "${SLACK_APP}", "api_url": failing},
            matrix={"token": SECRETS["MATRIX"], "homeserver": failing},
            approvers={"postmaster": {"os_user": getpass.getuser(), "notify": "${APPROVER}"}},
            heartbeat={"url": "${HEARTBEAT}"},
            audit={"syslog": receiver.url},
            web={"listen": self.console.removeprefix("http://")},
        )
        self.site.write("token.txt", PASSWORD["FILE"])

    def command(self, line, code=0, more=()):
        ran = self.site.run(*line.split(), *more)
        assert ran.code == code, ran
        self.seen[line] = ran.out + ran.err

    def both_ways(self, *lines):
        for line in lines:
            self.command(line)
            self.command(f"{line} --json")

    def browse(self, approval):
        """Every page that a link leads to, and the API."""
        link = self.site.run("login", "postmaster").out.strip()
        token = self.site.run("token", "monitoring").out.strip()
        with requests.Session() as browser:
            browser.trust_env = False
            browser.post(link, headers={"Origin": self.console}).raise_for_status()
            [session] = browser.cookies.values()
            self.secrets |= {"LINK": link.rpartition("/")[2], "TOKEN": token, "SESSION": session}
            ids = {"incidents": approval.incident, "runs": approval.run, "approvals": approval.id}
            api = [f"/api/v1/{kind}{one}" for kind, id in ids.items() for one in ("", f"/{id}")]
            paths = ["/", "/metrics", f"/approvals/{approval.id}", *api]
            for path in paths:
                bearer = {"Authorization": f"Bearer {token}"} if path in [*api, "/metrics"] else {}
                page = browser.get(self.console + path, headers=bearer)
                assert page.ok, path
                self.seen[path] = page.text
                links = {html.unescape(x) for x in re.findall('href="(/[^"#]*)', page.text)}
                paths += sorted(links - set(paths))

    def with_a_daemon(self):
        site, log = self.site, self.site.folder / "daemon.log"
        with (
            log.open("wb") as file,
            site.spawn("daemon", "-v", stdout=file, stderr=file, umask=0) as daemon,
        ):
            approval = site.pending()
            until(lambda: any(approval.id in body for _, body in self.chat.heard))
            self.both_ways("approvals")
            self.command(f"approve {approval.id}")
            assert site.outcome() == "failed"
            for kind in ("node.down", "notice.failed"):
                site.record(kind)
            until(lambda: "The heartbeat URL was not reached" in log.read_text("utf-8"))
            site.write("inventory/more.yaml", f"defaults: {{password: x,{SECRETS['REFUSED']}}}")
            site.record("site.refused")
            (site.folder / "inventory" / "more.yaml").unlink()
            site.record("site.loaded", 2)
            self.both_ways("status", "incidents", f"show {approval.incident}")
            self.browse(approval)
            state = site.folder / "state"
            self.modes = {x.name: stat.S_IMODE(x.stat().st_mode) for x in (state, *state.iterdir())}
            # Reading these files would drop the locks that SQLite holds for this process.
            site.db.close()
            self.seen |= {f"{path} while running": x for path, x in files_in(state).items()}
            daemon.terminate()
            daemon.wait()
        self.seen["the daemon's log"] = log.read_bytes()

    def by_hand(self):
        self.both_ways("check", "run --playbook tell-all --node GOOD --dry-run")
        self.command("notify-test", 1)
        self.command("doctor --json", 1)
        self.command("doctor --node REFUSED", 1)
        self.command("run --playbook tell-all --node GOOD --yes --json", 1)
        self.command("run --playbook tell-all --node REFUSED --yes", 1)
        self.both_ways("audit --limit 1000")
        self.command("audit export")
        reports = self.site.folder / "reports"
        reports.mkdir()
        self.command("report", more=("--html", reports / "html", "--csv", reports / "csv"))
        self.command("report --json")
        self.site.db.close()
        for folder in ("state", "receipts", "reports"):
            self.seen |= files_in(self.site.folder / folder)
        for path in self.site.folder.glob("state/*.sqlite"):
            self.seen[f"the rows of {path}"] = rows_in(path)
        self.seen["notices"] = "\n".join(x[1] for x in self.chat.heard + self.monitor.heard)
        self.seen["syslog"] = b"\n".join(self.receiver.heard)
        self.site.set(database=f"postgresql://me:{SECRETS['DATABASE']}@127.0.0.1:{free_port()}/x")
        self.command("audit verify", 2)


@pytest.fixture(scope="module")
def days(pwsh, tmp_path_factory):
    with (
        Endpoint(pwsh, password=PASSWORD["LOGON"]) as endpoint,
        web_server() as chat,
        web_server() as monitor,
        syslog_receiver("tcp") as receiver,
        pytest.MonkeyPatch.context() as patch,
    ):
        monitor.status = 500
        logon = f"me:{SECRETS['NOTIFY_LOGON']}"
        for name, value in {
            **{name: PASSWORD[name] for name in ("LOGON", "HOP", "VAR")},
            "NOTIFY": f"json://{logon}@127.0.0.1:{chat.port}/{SECRETS['NOTIFY']}",
            **{name: SECRETS[name] for name in ("SLACK_BOT", "SLACK_APP")},
            "APPROVER": f"json://127.0.0.1:{chat.port}/{SECRETS['APPROVER']}",
            "HEARTBEAT": f"http://127.0.0.1:{monitor.port}/{SECRETS['HEARTBEAT']}",
        }.items():
            patch.setenv(name, value)
        days = Days(tmp_path_factory.mktemp("secrets"), endpoint, chat, monitor, receiver)
        days.with_a_daemon()
        days.by_hand()
        yield days


@pytest.mark.timeout(900)
def test_no_secret_is_given_out(days):
    """What else rests on these days is checked here too, so that one process lives them once."""
    leaks = {place: found_in(content, days.secrets) for place, content in days.seen.items()}
    assert {place: names for place, names in leaks.items() if names} == {}
    _each_secret_reached_its_place(days)
    _the_state_is_private_whatever_the_umask(days)
    _the_closing_notice_has_the_head(days)


def _each_secret_reached_its_place(days):
    arrived = (days.site.folder / "arrived").read_bytes()
    assert found_in(arrived, SECRETS) == {"VAR", "FILE", "HOP"}
    sent = " ".join(days.chat.credentials + days.monitor.credentials)
    unsent = SECRETS.keys() - found_in(sent, SECRETS)
    assert unsent == {"LOGON", "REFUSED", "HOP", "FILE", "VAR", "DATABASE"}
    assert "echoed ${VAR} Bearer ${file:" in days.seen["audit export"]
    assert "thrown ${VAR}" in days.seen["notices"]
    assert "${VAR}" in days.seen["/audit"] and "/playbooks/tell-all" in days.seen
    assert any(str(place).endswith(".receipt") for place in days.seen)


def _the_state_is_private_whatever_the_umask(days):
    assert {"state", "audit.key", "remediator.sqlite-wal", "pause-0.spare"} <= set(days.modes)
    assert os.name == "nt" or not {name for name, mode in days.modes.items() if mode & 0o077}


def _the_closing_notice_has_the_head(days):
    ended = next(x for x in records_of(days.receiver) if x["kind"] == "run.ended")
    assert f"Audit head {ended['seq']}: {ended['hash']}" in days.seen["notices"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("before", ["", "a", "ab"])
def test_the_search_sees_through_encodings(encoding, before):
    raw = f"{before}{PASSWORD['HOP']} after".encode(encoding)
    assert found_in(raw, SECRETS) == found_in(b64encode(raw), SECRETS) == {"HOP"}
