"""Who is asked when, through the real routing and apprise to a server on loopback."""

from contextlib import closing
from unittest.mock import patch

import pytest
from sqlalchemy import select, update

from remediator.approvals import escalation, links, requests
from remediator.ladder.state import State
from remediator.model.notices import Notice
from remediator.notify import compose, routing
from remediator.notify.direct import DirectSender
from remediator.store import audit, runs, tables
from tests.approvals.support import WEB
from tests.harness import until
from tests.pagerduty import PagerDuty
from tests.paging.support import Desk

ASKED = "Approval needed: tracking-stall on EXCH01"
REMINDED = "Still needs approval: tracking-stall on EXCH01"
AFTER_10 = "Still needs approval after 10m: tracking-stall on EXCH01"
AFTER_20 = "Still needs approval after 20m: tracking-stall on EXCH01"
MANAGERS = {"after": "10m", "to": ["managers"]}


@pytest.fixture
def people(receiver):
    return lambda *names: {name: {"notify": receiver.url(name)} for name in names}


def wait(office, approval, minutes):
    """Age the request, and look at it as the engine does. Returns the minutes to the next stage."""
    with office.db.write() as tx:
        times = {x: tables.approvals.c[x] - 60 * minutes for x in ("asked_at", "expires_at")}
        tx.execute(update(tables.approvals).filter_by(id=approval.id).values(**times))
        now, spec = requests.find(tx, id=approval.id), runs.spec_of(tx, approval.run)
        due = escalation.ask_those_due(tx, office.site, spec, now, State())
    office.flush()
    return due and round((due - office.db.now()) / 60)


def records(office):
    with office.db.read() as tx:
        return list(audit.search(tx, kind="approval.escalated"))


@pytest.mark.parametrize("named", ["a person", "a contact group", "a route"])
def test_the_managers_hear_nothing_until_their_time_and_then_once(office, receiver, people, named):
    settings = {
        "a person": {"approvers": people("oncall", "managers")},
        "a contact group": {
            "approvers": people("oncall") | {"head": people("managers")["managers"]},
            "contact_groups": {"managers": ["head"]},
        },
        "a route": {
            "approvers": people("oncall"),
            "notify": {"name": "managers", "url": receiver.url("managers")},
        },
    }
    office.set(policy={"escalate": [MANAGERS]}, **settings[named])
    office.tell("routine")
    office.tell("another run failed", node="EXCH01", severity="critical", incident="i-2")
    approval = office.ask(incident="i-1")
    assert wait(office, approval, 9) == 1
    assert receiver.titles("managers") == []
    assert wait(office, approval, 1) is None
    wait(office, approval, 1)  # Each flush is a new dispatcher, as after a restart.
    office.tell("cured", node="EXCH01", incident="i-1")
    office.flush()
    assert receiver.titles("managers") == [AFTER_10, "cured"]
    assert receiver.titles("oncall") == ["routine", "another run failed", ASKED, "cured"]
    [record] = records(office)
    assert (record["run"], record["detail"]["to"]) == (approval.run, ["managers"])


def test_the_next_request_of_the_incident_starts_with_the_first_people_again(
    office, receiver, people
):
    office.set(policy={"escalate": [MANAGERS]}, approvers=people("oncall", "managers"))
    first = office.ask(incident="i-1")
    wait(office, first, 10)
    office.vote(first, "managers", "skip")
    wait(office, office.ask(incident="i-1"), 1)
    assert receiver.titles("managers") == [AFTER_10]


def test_the_reminder_goes_to_those_who_have_been_asked_so_far(office, receiver, people):
    stages = [MANAGERS, {"after": "20m", "to": "director"}]
    office.set(policy={"escalate": stages}, approvers=people("oncall", "managers", "director"))
    approval = office.ask()
    assert wait(office, approval, 10) == 10
    office.remind(approval)
    wait(office, approval, 10)
    assert receiver.titles("oncall") == [ASKED, REMINDED]
    assert receiver.titles("managers") == [AFTER_10, REMINDED]
    assert receiver.titles("director") == [AFTER_20]


def test_stages_that_were_missed_in_a_stop_ask_each_person_once(office, receiver, people):
    stages = [{"after": "20m", "to": ["managers", "director"]}, MANAGERS]
    office.set(policy={"escalate": stages}, approvers=people("oncall", "managers", "director"))
    wait(office, office.ask(), 25)
    assert receiver.titles("managers") == receiver.titles("director") == [AFTER_20]
    assert [each["detail"]["after"] for each in records(office)] == [600, 1200]


def test_it_gives_nobody_a_right_and_shows_no_plan_outside_their_groups(office, receiver, people):
    approvers = people("oncall", "head", "helpdesk", "printers")
    approvers["helpdesk"]["max_risk"], approvers["printers"]["groups"] = "medium", ["print"]
    office.set(
        policy={"escalate": [MANAGERS]},
        approvers=approvers,
        contact_groups={"managers": ["head", "helpdesk", "printers"]},
        notify={"name": "managers", "url": receiver.url("room"), "groups": "print"},
        web=WEB,
    )
    approval = office.ask()
    wait(office, approval, 10)
    assert receiver.got("helpdesk") == receiver.got("printers") == receiver.got("room") == []
    with office.db.read() as tx:
        own = links.url_for(office.db, office.site.settings, requests.pending(tx)[0], "head")
    assert own in receiver.got("head")[0]["message"]
    [record] = records(office)
    assert record["detail"]["asked"] == ["head"]
    assert record["summary"].endswith("helpdesk, printers")
    assert not office.vote(approval, "helpdesk").counted


def test_an_escalation_that_is_still_unsent_at_the_answer_is_dropped(office, receiver, people):
    office.set(policy={"escalate": [MANAGERS]}, approvers=people("oncall", "managers"))
    approval = office.ask()
    with patch.object(office, "flush"):
        wait(office, approval, 10)
    office.vote(approval, "oncall")
    office.flush()
    assert (len(records(office)), receiver.got("managers")) == (1, [])


def test_someone_whom_an_override_names_is_asked_first_elsewhere(office, receiver, people):
    overrides = [{"groups": "exchange", "escalate": [{"after": "10m", "to": "printers"}]}]
    office.set(policy={"overrides": overrides}, approvers=people("oncall", "printers"))
    office.ask("EXCH01")
    office.ask("PRINT01")
    office.tell("mail failed", node="EXCH01", severity="critical")
    office.flush()
    assert receiver.titles("printers") == ["Approval needed: tracking-stall on PRINT01"]


def test_an_override_with_no_stages_does_not_wake_the_managers(office, receiver, people):
    policy = {"escalate": [MANAGERS], "overrides": [{"groups": "print", "escalate": []}]}
    office.set(policy=policy, approvers=people("oncall", "managers"))
    assert wait(office, office.ask("PRINT01"), 20) is None
    assert (len(receiver.got("oncall")), receiver.got("managers"), records(office)) == (1, [], [])


def test_a_failure_reaches_the_managers_if_the_site_has_nobody_else(office, receiver, people):
    office.set(policy={"escalate": [MANAGERS]}, approvers=people("managers") | {"oncall": {}})
    office.ask()
    office.tell("routine")
    office.tell("failed", severity="critical")
    office.flush()
    assert receiver.titles("managers") == ["failed"]


def test_a_named_route_with_a_severity_keeps_its_other_notices(office, receiver):
    pager = {"name": "managers", "url": receiver.url("pager"), "severity": "critical"}
    office.set(policy={"escalate": [MANAGERS]}, notify=[receiver.url("ops"), pager])
    approval = office.ask()
    office.tell("failed", severity="critical")
    wait(office, approval, 10)
    assert receiver.titles("pager") == ["failed", AFTER_10]
    assert receiver.titles("ops") == [ASKED, "failed"]


def test_a_pager_that_is_escalated_to_has_one_alert_which_is_resolved(tmp_path):
    desk = Desk(tmp_path)
    with closing(desk.db), PagerDuty() as pager:
        desk.set(policy={"escalate": [MANAGERS]}, notify={"name": "managers", "url": pager.route})
        approval = desk.incident()
        wait(desk, approval, 9)
        assert pager.events == []
        wait(desk, approval, 1)
        desk.vote(approval, "postmaster")
        desk.finish(approval, "resolved")
        desk.flush()
    assert [(x.summary, x.status) for x in pager.alerts] == [(AFTER_10, "resolved")]


def test_the_daemons_own_trouble_goes_to_the_first_people(office, receiver, people):
    office.set(policy={"escalate": [MANAGERS]}, approvers=people("managers", "oncall"))
    sender = DirectSender()
    sender.send(office.site.settings, Notice(title="The disk is full", severity="critical"))
    until(lambda: receiver.got("oncall"))
    sender.stop(30)
    assert receiver.got("managers") == []


def test_in_a_chat_a_manager_is_mentioned_only_from_their_stage_on(office):
    office.set(
        policy={"escalate": [MANAGERS]},
        approvers={"oncall": {"slack": "U0ONCALL"}, "managers": {"slack": "U0MANAGER"}},
        notify={"slack": "C0123ABCD"},
    )
    approval = office.ask()
    with patch.object(office, "flush"):
        wait(office, approval, 10)
    office.remind(approval)
    notices, deliveries = tables.notices, tables.deliveries
    queued = select(deliveries, notices.c.notice.label("content")).order_by(notices.c.seq)
    with office.db.write() as tx:
        routing.route_new(tx, office.site)
        rows = tx.execute(queued.join(notices, notices.c.seq == deliveries.c.notice)).all()
        messages = [compose.of_notice(office.db, tx, office.site, row, None) for row in rows]
    assert [(each.title, each.awaited) for each in messages] == [
        (ASKED, ["oncall"]),
        (AFTER_10, ["managers"]),
        (REMINDED, ["oncall", "managers"]),
    ]
