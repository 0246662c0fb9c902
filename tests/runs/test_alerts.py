"""Alerts through the real engine, client and PowerShell."""

import time
from dataclasses import replace

import pytest

from remediator.config.load import load_site
from remediator.engine.too_many_keys import open_or_fold
from remediator.model.alerts import Alert
from remediator.model.facts import Match
from remediator.operator_commands.alerts import receive
from remediator.store import alerts
from tests.runs.playbooks import FOLDER, by_hand, manual, marks

WRITE = "param($Folder, $Text) Add-Content (Join-Path $Folder marks) $Text"
PARAMETERS = FOLDER | {"Text": "{{ alert.labels.service if alert is defined else 'x' }}"}
FIX = manual(
    {"action": "powershell", "with": {"script": WRITE, "parameters": PARAMETERS}},
    trigger={"alert": {"name": "ServiceDown"}},
    verify={"alert_resolved": True, "timeout": "10m"},
)
HOSTILE = "$(throw);'\"{{7*7}}${PATH}"


@pytest.fixture
def alert(site):
    site.add(FIX)
    site.set(policy={"mode": "act"})
    labels = {"instance": "print01:9182", "service": HOSTILE}
    return Alert("alertmanager", "f1", "ServiceDown", time.time() - 120, labels=labels)


def send(site, alert, **changes):
    receive(site.db, load_site(site.config), "prometheus", None, [replace(alert, **changes)])


def asked_for(site, driven, alert):
    send(site, alert)
    driven.reload()
    with site.db.write() as tx:
        match = Match("fix", "PRINT01", "", "PRINT01", time.time(), alerts=(*alerts.waiting(tx),))
        open_or_fold(tx, driven.controller.site, [match])
    return driven.pending()


def test_a_daemon_fixes_an_alert_without_watching_the_node(site, alert):
    send(site, alert)
    with site.daemon():
        site.answer("approve")
        site.record("verify.began")
        send(site, alert)
        send(site, alert, resolved=True, resolved_at=time.time())
        assert site.outcome() == "resolved"
    assert (site.folder / "spool" / "marks").read_text().splitlines() == [HOSTILE]
    assert (len(site.rows("incidents")), site.rows("nodes")) == (1, [])
    assert site.record("run.ended")["detail"]["measured"] is False
    assert site.closing_notice().startswith("Resolved (not measured): fix on PRINT01")


@pytest.mark.parametrize(
    ("ago", "because", "said"),
    [(60, "", "which was before the change"), (0, "its rule was paused", "only because its rule")],
)
def test_a_resolution_that_says_nothing_of_the_change(site, driven, alert, ago, because, said):
    approval = asked_for(site, driven, alert)
    site.vote(approval.id, "postmaster")
    driven.until(lambda: site.records("verify.began"))
    send(site, alert, resolved=True, resolved_at=time.time() - ago, resolved_because=because)
    run = driven.ended(approval.run)
    assert (run.outcome, site.records("verify.held")) == ("done", [])
    assert run.reason.startswith("Not verified") and said in run.reason


def test_an_incident_that_a_paused_rule_closes_says_so(site, driven, alert):
    approval = asked_for(site, driven, alert)
    assert site.run("deny", approval.id).code == 0
    driven.ended(approval.run)
    send(site, alert, resolved=True, resolved_because="its rule was paused")
    [closed] = driven.until(lambda: site.records("incident.closed"))
    assert "only because its rule was paused" in closed["summary"]


def test_close_says_that_an_alert_which_still_fires_opens_nothing(site, driven, alert):
    ran = site.run("close", asked_for(site, driven, alert).incident)
    assert "opens no other incident until it fires anew" in " ".join(ran.out.split())


def test_a_run_by_hand_does_not_wait_for_an_alert(site, alert):
    ran = by_hand(site, "--yes")
    assert (ran.code, ran.json["outcome"], marks(site)) == (0, "done", 1)
