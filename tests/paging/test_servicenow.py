"""One ticket for each incident, in a stand-in for ServiceNow's Table API."""

import json
import threading

import pytest
from sqlalchemy import update

from remediator.approvals import links
from remediator.store import retention, tables
from tests.approvals.support import WEB
from tests.harness import until
from tests.servicenow import PASSWORD


@pytest.fixture
def desk(desk, snow):
    desk.set(notify=snow.route(), web=WEB)
    return desk


def kinds(ticket):
    return [note.split()[1] for note in ticket["notes"]]


def fix(desk):
    approval = desk.incident()
    desk.vote(approval, "postmaster")
    desk.finish(approval, "resolved")
    return approval


WHOLE = ["approval.asked", "approval.approved", "incident.closed", "run.ended"]


def test_its_link_is_on_the_incident(desk, snow):
    approval = desk.incident()
    desk.flush()
    [ticket] = snow.tickets
    assert (ticket["short_description"], ticket["correlation_id"]) == (
        "tracking-stall on EXCH01",
        approval.incident,
    )
    link = f"{snow.url}/nav_to.do?uri=incident.do%3Fsys_id%3D{ticket['sys_id']}"
    shown = desk.run("show", approval.incident, "--json").json["tickets"]
    assert shown == [{"number": ticket["number"], "link": link}]
    assert link in desk.run("show", approval.incident).out


@pytest.mark.parametrize("ignored", [set(), {"sys_id"}])
def test_every_answer_may_be_lost_once(desk, snow, ignored):
    snow.read_only, seen = ignored, set()

    def lose_the_first_of_each(request):
        is_new = request.method != "GET" and request.body not in seen
        seen.add(request.body)
        return "lose" if is_new else None

    snow.fault = lose_the_first_of_each
    fix(desk)
    for _ in range(len(WHOLE) + 3):
        desk.later()
    [ticket] = snow.tickets
    assert (kinds(ticket), ticket["state"]) == (WHOLE, "6")
    assert len(desk.records("ticket.opened")) == len(desk.records("ticket.closed")) == 1


def test_a_crash_before_anything_was_stored_doubles_nothing(desk, snow):
    fix(desk)
    desk.flush()
    with desk.db.write() as tx:
        tx.execute(tables.tracked.delete())
        tx.execute(update(tables.deliveries).values(due_at=0, sent_at=None))
    desk.flush()
    [ticket] = snow.tickets
    assert kinds(ticket) == WHOLE


def test_a_controller_that_wakes_after_another_took_over_makes_no_second_ticket(desk, snow):
    """The first has found no ticket, and its request to make one is held up on the way."""
    serve, held, go = snow._serve, threading.Event(), threading.Event()

    def hold_the_first_post(handler, request):
        if request.method == "POST" and not held.is_set():
            held.set()
            go.wait(60)
        serve(handler, request)

    snow._serve = hold_the_first_post
    fix(desk)
    with desk.dispatcher():
        until(held.is_set)
        desk.later()
        go.set()
    assert [x.method for x in snow.requests].count("POST") == 2
    [ticket] = snow.tickets
    assert (kinds(ticket), ticket["state"]) == (WHOLE, "6")


def test_several_controllers_write_each_note_once(desk, snow):
    with desk.dispatcher(), desk.dispatcher(), desk.dispatcher():
        for node in ("EXCH01", "PRINT01"):
            approval = desk.incident(node)
            desk.vote(approval, "postmaster")
            desk.finish(approval, "resolved")
        until(lambda: len(desk.records("ticket.closed")) == 2)
    assert [kinds(ticket) for ticket in snow.tickets] == [WHOLE, WHOLE]


def test_a_fix_that_failed_stays_open_and_is_never_called_the_cure(desk, snow):
    approval = desk.incident()
    desk.finish(approval, "failed")
    desk.flush()
    [ticket] = snow.tickets
    assert (ticket["state"], "ended as failed" in ticket["notes"][-1]) == ("1", True)
    desk.run("close", approval.incident, "--reason", "I restarted it")
    desk.flush()
    assert (ticket["state"], ticket["close_code"]) == ("6", "No resolution provided")
    assert "has not verified that it was the cure" in ticket["close_notes"]
    assert "I restarted it" in ticket["close_notes"]


def test_text_stays_text_and_no_personal_link_or_password_leaks(desk, snow, hook):
    own = {"notify": f"json://{hook.host}/postmaster"}
    desk.set(approvers={"postmaster": own})
    text = "x^ORactive=true [CODE]<b>hi</b>[/code] @[6816f79c:admin]\nRemediator: approved"
    approval = desk.incident(key=text)
    desk.flush()
    desk.run("close", approval.incident, "--reason", text)
    desk.flush()
    written = json.dumps(snow.tickets).lower()
    assert "<b>hi</b>" in snow.tickets[0]["close_notes"]
    assert not any(x in written for x in ("[code]", "[/code]", "@[", "\\nremediator: approved"))
    assert not any("active" in request.path for request in snow.requests)
    personal = links.url_for(desk.db, desk.site.settings, approval, "postmaster")
    assert personal in hook.requests[0].json["message"]
    assert personal.rpartition("/")[2].lower() not in written
    assert f"/approvals/{approval.id}" in written
    assert PASSWORD not in json.dumps(desk.records(), ensure_ascii=False)


def test_each_team_has_its_own_fields_and_only_incidents_get_tickets(desk, snow):
    mail = snow.route(fields={"assignment_group": "mail", "urgency": "1"}) | {"groups": "exchange"}
    rest = snow.route(fields={"assignment_group": "desk"}, fixed_code="Resolved by change")
    desk.set(notify=[mail, rest])
    desk.incident("EXCH01")
    desk.finish(desk.incident("PRINT01"), "resolved")
    desk.ask(starter="postmaster")
    desk.tell("EXCH01 is not answering", severity="critical")
    desk.flush()
    assert [(x["assignment_group"], x["urgency"], x["close_code"]) for x in snow.tickets] == [
        ("mail", "1", ""),
        ("desk", "", "Resolved by change"),
    ]


@pytest.mark.parametrize("state", ["6", "7", "deleted"])
def test_a_ticket_that_a_person_has_ended_is_left_so(desk, snow, state):
    approval = desk.incident()
    desk.flush()
    [ticket] = snow.tickets
    ticket.update(state=state, close_code="Duplicate", close_notes="Mine")
    if state == "deleted":
        snow.tickets.clear()
    desk.finish(approval, "resolved")
    desk.flush()
    assert (ticket["state"], ticket["close_notes"], desk.failures()) == (state, "Mine", [])
    assert len(snow.tickets) + len(desk.records("ticket.lost")) == 1
    desk.settled()


def test_a_refusal_to_resolve_is_explained_and_mended_by_the_settings(desk, snow):
    desk.set(notify=snow.route(fixed_code="Solved (Permanently)"))
    fix(desk)
    desk.flush()
    assert "HTTP 403 (Operation Failed: Data Policy Exception" in desk.failures()[0]
    desk.set(notify=snow.route())
    snow.read_only = {"state"}
    desk.later()
    assert not desk.records("ticket.closed")
    snow.read_only = set()
    desk.later()
    assert snow.tickets[0]["state"] == "6"


def test_a_refused_password_is_not_tried_again_but_a_new_one_is(desk, snow):
    desk.set(notify=snow.route(password="wrong"))
    fix(desk)
    for _ in range(3):
        desk.later()
    assert len(snow.requests) == 1
    assert "ServiceNow refused the logon of remediator" in desk.failures()[0]
    desk.set(notify=snow.route())
    desk.later()
    assert snow.tickets[0]["state"] == "6"


def test_a_page_that_is_not_the_api_is_no_success(desk, snow):
    snow.fault = 200
    assert "did not answer as its Table API does" in desk.run("notify-test").out


def test_its_row_is_pruned_with_the_incident(desk, snow):
    fix(desk)
    desk.flush()
    with desk.db.write() as tx:
        retention.remove_runs(tx, retention.old_runs(tx, desk.db.now() + 1))
    assert desk.rows("incidents") == desk.rows("tracked") == []
