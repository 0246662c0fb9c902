"""One alert for each incident, through apprise to a stand-in for PagerDuty."""

import json
from dataclasses import replace

import pytest
from sqlalchemy import insert

from remediator.model.notices import Notice
from remediator.notify import routing
from remediator.notify.direct import DirectSender
from remediator.store import incidents, outbox, pauses, retention, tables
from remediator.store.facts import NodeHealth
from remediator.watch import reports
from tests.approvals.support import CHANGE, HOSTILE, WEB
from tests.harness import until


@pytest.fixture
def desk(desk, pager, monkeypatch):
    # As a site would have it, so that nothing knows from the settings that it is a pager.
    monkeypatch.setenv("PAGER_URL", pager.route)
    desk.set(notify={"url": "${PAGER_URL}", "severity": "critical"}, web=WEB)
    return desk


def actions(pager):
    return [event["event_action"] for event in pager.events]


def node_is(desk, *states, node="EXCH01"):
    up, down = NodeHealth(node, up=True), NodeHealth(node, up=False, trouble="Refused.")
    with desk.db.write() as tx:
        for state in states:
            for report in reports.changes(*((down, up) if state == "up" else (up, down))):
                outbox.post(tx, report.notice)


def test_every_notice_of_an_incident_joins_one_alert_which_stays_until_it_closes(desk, pager):
    approval = desk.incident()
    desk.remind(approval)
    desk.flush()
    desk.finish(approval, "failed")
    desk.flush()
    [alert] = pager.alerts
    assert (alert.status, len(alert.triggers)) == ("triggered", 3)
    assert alert.key == f"remediator-{approval.incident}"
    assert alert.summary == "Approval needed: tracking-stall on EXCH01"
    first = alert.triggers[0]
    assert first["payload"]["source"] == "EXCH01"
    assert CHANGE in first["payload"]["custom_details"]["details"]
    assert first["links"] == [{"href": f"{WEB['url']}/approvals/{approval.id}"}]
    assert desk.run("close", approval.incident).code == 0
    desk.flush()
    desk.tell("Late", severity="critical", incident=approval.incident, run=approval.run)
    desk.flush()
    assert actions(pager) == ["trigger"] * 3 + ["resolve"]


@pytest.mark.parametrize("fault", [500, "lose", (429, {"Retry-After": "30"})])
def test_a_trigger_that_is_retried_cannot_follow_the_resolve(desk, pager, fault):
    desk.set(notify="${PAGER_URL}")
    approval = desk.incident()
    desk.vote(approval, "postmaster")
    desk.tell("Applying", incident=approval.incident)
    pager.faults.append(fault)
    desk.flush()
    desk.finish(approval, "resolved")
    desk.flush()
    assert "resolve" not in actions(pager)
    desk.later()
    assert (pager.statuses, actions(pager)[-1]) == (["resolved"], "resolve")
    desk.settled()


def test_a_resolve_is_never_given_up(desk, pager):
    approval = desk.incident()
    desk.flush()
    desk.finish(approval, "resolved")
    pager.fault = 503
    desk.flush()
    desk.later(90_000)
    assert any("is given up" in failure for failure in desk.failures())
    pager.fault = None
    desk.later()
    assert pager.statuses == ["resolved"]


def test_what_ended_during_an_outage_wakes_nobody(desk, pager):
    approval = desk.incident()
    desk.finish(approval, "failed")
    pager.fault = 503
    desk.flush()
    desk.run("close", approval.incident)
    pager.fault = None
    desk.later(600)
    assert pager.alerts == []
    desk.settled()


def test_a_notice_below_the_routes_severity_opens_no_alert(desk, pager):
    approval = desk.incident()
    desk.vote(approval, "postmaster")
    desk.tell("Refused", severity="warning", incident=approval.incident)
    desk.finish(approval, "resolved")
    desk.flush()
    assert pager.events == []


def test_a_storm_gets_an_alert_for_each_incident_and_no_digest(desk, pager):
    many = [desk.incident(key=str(n)) for n in range(routing.STORM + 3)]
    for approval in many:
        desk.finish(approval, "failed")
    with desk.dispatcher():
        until(lambda: len(pager.alerts) == len(many), 45)
        assert {x.key for x in pager.alerts} == {f"remediator-{x.incident}" for x in many}
        for approval in many:
            desk.finish(approval, "resolved")
        until(lambda: pager.statuses == ["resolved"] * len(many), 45)


@pytest.mark.parametrize(
    ("outcome", "status"), [("done", "resolved"), ("denied", "resolved"), ("failed", "triggered")]
)
def test_a_manual_run_resolves_its_alert_unless_it_leaves_work(desk, pager, outcome, status):
    approval = desk.ask(starter="postmaster")
    desk.flush()
    desk.finish(approval, outcome)
    desk.flush()
    assert pager.statuses == [status]


def test_an_undo_that_fails_after_the_close_has_an_alert_of_its_own(desk, pager):
    approval = desk.incident()
    desk.flush()
    desk.finish(approval, "resolved")
    desk.tell("Failed: the undo", severity="critical", incident=approval.incident, run="r-undo")
    desk.flush()
    assert [(x.key, x.status) for x in pager.alerts] == [
        (f"remediator-{approval.incident}", "resolved"),
        ("remediator-r-undo", "triggered"),
    ]


@pytest.mark.parametrize(("outcome", "more"), [("unknown", ["triggered"]), ("cancelled", [])])
def test_a_run_that_goes_badly_after_close_has_an_alert_of_its_own(desk, pager, outcome, more):
    approval = desk.incident()
    desk.flush()
    with desk.db.write() as tx:
        incidents.close(tx, approval.incident, "Closed while its change was under way.")
    desk.finish(approval, outcome)
    desk.flush()
    assert pager.statuses == ["resolved", *more]


def test_a_node_that_is_down_pages_until_it_answers_or_is_removed(desk, pager):
    desk.set(notify={"url": "${PAGER_URL}", "severity": "warning"})
    for states, expected in [
        (["down"], ["triggered"]),
        (["up", "down"], ["triggered"]),
        (["up"], ["resolved"]),
        (["down"], ["resolved", "triggered"]),
    ]:
        node_is(desk, *states)
        desk.flush()
        assert pager.statuses == expected
    desk.site = replace(desk.site, inventory=type(desk.site.inventory)({}))
    desk.flush()
    assert pager.statuses == ["resolved", "resolved"]


def test_a_page_outlasts_the_pruning_of_notices(desk, pager):
    desk.set(notify="${PAGER_URL}")
    node_is(desk, "down")
    desk.flush()
    retention.prune_notices(desk.db, desk.db.now() + 1, 0)
    node_is(desk, "up")
    desk.flush()
    assert pager.statuses == ["resolved"]


def test_the_breaker_pages_until_it_is_reset_and_good_news_never_pages(desk, pager):
    desk.set(notify="${PAGER_URL}")
    with desk.db.write() as tx:
        pauses.add(tx, pauses.Pause("daemon", "Too many.", breaker=True))
    desk.tell("All is well")
    desk.tell(*["The disk is nearly full"] * 2, severity="warning")
    desk.flush()
    assert desk.run("resume").code == 0
    desk.flush()
    assert [(x.summary, x.status) for x in pager.alerts] == [
        ("The breaker has tripped", "resolved"),
        ("The disk is nearly full", "triggered"),
    ]


def test_the_daemons_own_trouble_pages_until_it_ends(desk, pager, snow, hook):
    desk.set(notify=[pager.route, snow.route(), hook.route()])
    sender = DirectSender()
    sender.send(desk.site.settings, Notice(title="Bad", severity="critical", topic="jobs:me"))
    until(lambda: pager.alerts and hook.events)
    sender.send(desk.site.settings, Notice(title="Good", topic="jobs:me", ends_topic=True))
    until(lambda: pager.statuses == ["resolved"] and len(hook.events) == 2)
    sender.stop()
    assert snow.requests == []


def test_notices_that_an_earlier_release_stored(desk, pager):
    """Its alert had a key of PagerDuty's choosing, so all that can be done is to open no other."""
    approval = desk.incident()
    desk.vote(approval, "postmaster")
    old = {"lines": [], "diagnosis": [], "evidence": [], "node": "EXCH01", "run": approval.run}
    old |= {"incident": approval.incident, "approval": None, "reminder": False, "to": []}
    with desk.db.write() as tx:
        failed = old | {"title": "Failed", "severity": "critical"}
        tx.execute(insert(tables.notices).values(at=desk.db.now(), notice=failed))
    desk.flush()
    desk.finish(approval, "resolved")
    desk.flush()
    assert [(x.summary, x.status) for x in pager.alerts] == [("Failed", "resolved")]


def test_the_urls_own_settings_hold(desk, pager):
    desk.set(notify=f"{pager.route}/mail01?+team=mail&severity=error")
    desk.incident(key=HOSTILE)
    desk.flush()
    payload = pager.events[0]["payload"]
    assert (payload["source"], payload["severity"]) == ("mail01", "error")
    assert payload["custom_details"]["team"] == "mail"
    assert len(json.dumps(payload)) < 100_000
    desk.set(notify=f"{pager.route}?dedup=all")
    desk.tell("one", "two")
    desk.flush()
    assert [x["dedup_key"] for x in pager.events[1:]] == ["all"] * 3


def test_notify_test_leaves_no_page_or_ticket_open(desk, pager, snow, hook):
    desk.set(notify=[pager.route, snow.route(), hook.route()])
    assert desk.run("notify-test").code == 0
    assert (pager.statuses, snow.tickets, hook.types) == (["resolved"], [], ["test"])
    pager.faults.extend([None, 500])
    assert "the test alert is still open" in desk.run("notify-test").out
