"""The media type's script, in Zabbix's own JavaScript engine, against the real route."""

import json
import re
import shutil
import subprocess

import pytest
import yaml

from tests.debian import unpacked
from tests.harness import PATIENCE, TestSite
from tests.web_server import answer, web_server

# The values are as Zabbix 6.0.14 gave them. It leaves a macro that has no value as it is.
PROBLEM = {
    "{EVENT.SOURCE}": "0",
    "{EVENT.ID}": "41",
    "{EVENT.NAME}": '"Spooler" (Druckwarteschlange für alle 😀) is not running',
    "{EVENT.VALUE}": "1",
    "{EVENT.NSEVERITY}": "3",
    "{EVENT.TAGSJSON}": (
        '[{"tag":"service","value":"Spooler"},{"tag":"scope","value":"notice"},'
        '{"tag":"scope","value":"a\\"b\\\\"},{"tag":"bare","value":""},'
        '{"tag":"host","value":"SQL01"}]'
    ),
    "{EVENT.OPDATA}": "state 6",
    "{EVENT.DATE}": "2020.12.31",
    "{EVENT.TIME}": "05:01:56",
    "{EVENT.UPDATE.HISTORY}": "",
    "{HOST.HOST}": "WEB01",
    "{HOST.CONN}": "127.0.0.1",
    "{TRIGGER.ID}": "23133",
}
UPDATE = PROBLEM | {
    "{EVENT.NSEVERITY}": "5",
    "{EVENT.UPDATE.HISTORY}": (
        '2020.12.31 05:02:01 "Inaccessible user"\n'
        "Actions: acknowledged and changed severity from Average to Disaster.\nThe port is closed."
    ),
}
RECOVERY = UPDATE | {
    "{EVENT.VALUE}": "0",
    "{EVENT.RECOVERY.DATE}": "2020.12.31",
    "{EVENT.RECOVERY.TIME}": "05:02:10",
}
CLOSED = RECOVERY | {
    "{EVENT.UPDATE.HISTORY}": '2020.12.31 05:02:08 "Inaccessible user"\nActions: closed.\nbye'
}
BERLIN = "CET-1CEST,M3.5.0,M10.5.0/3"


@pytest.fixture(scope="module")
def zabbix_js():
    return shutil.which("zabbix_js") or unpacked("zabbix-server-pgsql", "usr/bin/zabbix_js")


@pytest.fixture
def zabbix(site, zabbix_js, tmp_path):
    """Runs the script of the file that the command writes, and returns its error if it has one."""
    assert site.run("zabbix-media-type", tmp_path / "media.yaml").code == 0
    export = yaml.safe_load((tmp_path / "media.yaml").read_text("utf-8"))
    [media] = export["zabbix_export"]["media_types"]
    (tmp_path / "script.js").write_text(media["script"], "utf-8")
    secret = {"{$REMEDIATOR.TOKEN}": site.alert_token()[1]}

    def send(macros, **changed):
        def expand(text):
            return re.sub(r"\{.*?\}", lambda x: (secret | macros).get(x[0], x[0]), text)

        given = {each["name"]: expand(each["value"]) for each in media["parameters"]} | changed
        ran = subprocess.run(
            [zabbix_js, "-s", tmp_path / "script.js", "-i", "-", "-t", "60"],
            input=json.dumps(given, ensure_ascii=False),
            env={"TZ": BERLIN},
            capture_output=True,
            encoding="utf-8",
            timeout=PATIENCE,
        )
        return ran.stderr + ran.stdout if ran.returncode else None

    return send


@pytest.mark.system
def test_a_problem_its_updates_and_its_recovery_are_one_alert(site, zabbix):
    assert zabbix(PROBLEM) is None
    [alert] = site.alerts()
    assert (alert["name"], alert["node"]) == (PROBLEM["{EVENT.NAME}"], "WEB01")
    assert alert["started_at"] == "2020-12-31T04:01:56Z"
    tags = {"service": "Spooler", "scope": 'a"b\\, notice', "bare": ""}
    assert (
        alert["labels"] == {"host": "WEB01", "address": "127.0.0.1", "severity": "average"} | tags
    )
    assert zabbix(UPDATE) is None
    [alert] = site.alerts()
    assert (alert["status"], alert["labels"]["severity"]) == ("firing", "disaster")
    # A message that failed is tried again, and so may come after the recovery.
    assert [zabbix(each) for each in (RECOVERY, RECOVERY, UPDATE)] == [None] * 3
    [alert] = site.alerts()
    assert (alert["resolved_at"], alert["deliveries"]) == ("2020-12-31T04:02:10Z", 5)
    assert (alert["annotations"], alert["resolved_because"]) == ({"opdata": "state 6"}, None)


@pytest.mark.system
def test_a_problem_that_someone_closed_says_so(site, zabbix):
    assert zabbix(PROBLEM) is zabbix(CLOSED) is None
    assert site.alerts()[0]["resolved_because"] == "a person closed it in Zabbix"


@pytest.mark.system
def test_times_are_right_in_summer_and_never_early_when_the_clocks_go_back(site, zabbix):
    for clock in ("01:30:00", "02:30:00", "03:30:00"):
        day = {"{EVENT.ID}": clock, "{EVENT.DATE}": "2020.10.25", "{EVENT.TIME}": clock}
        assert zabbix(PROBLEM | day) is None
    assert [x["started_at"][11:16] for x in site.alerts()] == ["23:30", "01:30", "02:30"]


@pytest.mark.system
def test_the_test_button_stores_an_alert_about_no_node(site, zabbix):
    assert "type the token itself" in zabbix({}, token="{$REMEDIATOR.TOKEN}")
    assert zabbix({}, url=f"{site.base}/") is None
    assert [(x["name"], x["node"]) for x in site.alerts()] == [("TestAlert", None)]


@pytest.mark.system
def test_the_script_fails_unless_the_alert_is_stored_so_that_zabbix_tries_again(site, zabbix):
    with site.unwritable():
        assert "answered 503" in zabbix(PROBLEM)
    refused = zabbix(PROBLEM, token="not-the-token")
    assert "answered 401" in refused and "not-the-token" not in refused
    assert "trigger action" in zabbix(PROBLEM | {"{EVENT.SOURCE}": "3"})
    with web_server() as proxy:
        proxy.respond = lambda _: [answer(200, "<h1>Sign in</h1>")]
        assert "was not stored" in zabbix(PROBLEM, url=proxy.url)
    assert site.alerts() == []


def test_the_command_needs_the_console_and_overwrites_nothing(tmp_path):
    site = TestSite(tmp_path, {"nodes": {}})
    assert "Add `web`" in site.run("zabbix-media-type", tmp_path / "media.yaml").err
    site.set(web={})
    assert "already exists" in site.run("zabbix-media-type", site.config).err
