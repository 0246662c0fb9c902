"""Routing, retries and digests, through apprise to a server on loopback."""

import logging
import threading

from sqlalchemy import update

from remediator.approvals import links
from remediator.notify import routing
from remediator.store import tables
from tests.approvals.support import CHANGE, WEB, Receiver
from tests.harness import until

ASKED = "Approval needed: tracking-stall on EXCH01"


def test_a_request_says_what_is_wrong_the_change_its_risk_and_how_to_answer(office, receiver):
    office.set(notify=receiver.url("ops"))
    approval = office.ask()
    office.flush()
    [sent] = receiver.got("ops")
    assert (sent["title"], sent["type"]) == (ASKED, "failure")
    in_order = [
        office.site.playbooks["tracking-stall"].summary,
        "Change on EXCH01 (service.restart, high risk):",
        CHANGE,
        "UTC (30m). Without approval, this change is not made.",
        f"remediate approve {approval.id}",
        "queue.local is 412",
        '"name": "MSExchangeSA"',
        "5e5e5e5e",
    ]
    places = [sent["message"].index(part) for part in in_order]
    assert places == sorted(places)


def test_notices_go_by_group_and_severity(office, receiver):
    mail = {"url": receiver.url("mail"), "groups": ["EXCHANGE"]}
    pager = {"url": receiver.url("pager"), "severity": "critical"}
    office.set(notify=[receiver.url("all"), mail, pager])
    office.tell("printer", node="PRINT01")
    office.tell("queue", node="EXCH01", severity="warning")
    office.tell("breaker", severity="critical")
    office.tell("stall", node="PRINT01", severity="critical", incident="i-1")
    office.tell("stall is over", node="PRINT01", incident="i-1")
    office.tell("another is over", node="PRINT01", incident="i-2")
    office.flush()
    assert len(receiver.titles("all")) == 6
    assert receiver.titles("mail") == ["queue", "breaker"]
    assert receiver.titles("pager") == ["breaker", "stall", "stall is over"]


def test_a_personal_link_goes_only_to_one_who_may_answer_and_reads_alone(
    office, receiver, monkeypatch, caplog
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("THE_CHANNEL", receiver.url("ops"))
    approvers = {
        "postmaster": {"notify": receiver.url("postmaster")},
        "helpdesk": {"notify": receiver.url("helpdesk"), "max_risk": "medium"},
        "careless": {"notify": "${THE_CHANNEL}"},
    }
    office.set(notify=receiver.url("ops"), approvers=approvers, web=WEB)
    approval = office.ask()
    office.tell("routine")
    office.flush()
    own, shared = (
        links.url_for(office.db, office.site.settings, approval, x) for x in ("postmaster", None)
    )
    [personal] = receiver.got("postmaster")
    assert f"Review and answer: {own}\n" in personal["message"]
    assert receiver.got("helpdesk") == []
    in_channel = [x["message"] for x in receiver.got("ops") if x["title"] == ASKED]
    assert in_channel
    assert all(f"Review and answer: {shared}\n" in message for message in in_channel)
    stored = b"".join(path.read_bytes() for path in (office.folder / "state").iterdir())
    assert own.rpartition("/")[2] not in caplog.text + stored.decode("latin-1")


def test_with_no_channel_approvers_are_told_everything(office, receiver):
    office.set(approvers={"postmaster": {"notify": receiver.url("postmaster")}})
    office.tell("routine")
    office.flush()
    assert receiver.titles("postmaster") == ["routine"]


def test_a_reminder_goes_to_those_who_have_not_answered(office, receiver):
    approvers = {name: {"notify": receiver.url(name)} for name in ("early", "late")}
    office.set(approvers=approvers, policy={"quorum": {"high": 2}})
    approval = office.ask()
    office.flush()
    office.vote(approval, "early")
    office.remind(approval)
    office.remind(approval)
    office.flush()
    assert receiver.titles("early") == [ASKED]
    assert receiver.titles("late") == [ASKED, "Still needs approval: tracking-stall on EXCH01"]
    assert "It needs 2 approvers. So far: early." in receiver.got("late")[1]["message"]


def test_of_opposite_answers_both_people_are_told(office, receiver):
    approvers = {name: {"notify": receiver.url(name)} for name in ("first", "second", "third")}
    office.set(notify=receiver.url("ops"), approvers=approvers)
    approval = office.ask()
    office.vote(approval, "first")
    for _ in range(2):
        assert "already approved by first" in office.vote(approval, "second", "deny").text
    office.flush()
    for name in ("first", "second", "ops"):
        [told] = receiver.got(name)
        assert f"second answered deny, but {approval.id} was already approved" in told["message"]


def test_a_failure_is_audited_once_and_retried_and_delays_no_other_route(office, receiver):
    class Stuck(Receiver):
        def respond(self, post):
            free.wait(120)
            return super().respond(post)

    free = threading.Event()
    with Stuck() as stuck:
        stuck.status = 503
        secret = stuck.url("hunter2") + "?rto=120"
        office.set(notify=[secret, receiver.url("ops")])
        office.tell("one")
        with office.dispatcher():
            until(lambda: receiver.posts)
            free.set()
            summary = office.record("notice.failed")["summary"]
            stuck.status = 200
            office.settled()
    assert summary == (
        '"one" was not sent to notify 1, and will be tried again: JSON refused it with HTTP 503'
    )
    assert (len(stuck.posts), len(receiver.posts)) == (1, 1)
    assert len(office.records("notice.failed")) == 1


def test_a_late_notice_says_so_and_a_day_old_one_is_given_up(office, receiver):
    def age(seconds):
        with office.db.write() as tx:
            older = {"posted_at": tables.deliveries.c.posted_at - seconds, "due_at": 0}
            tx.execute(update(tables.deliveries).filter_by(sent_at=None).values(older))

    office.set(notify=receiver.url("ops"))
    for seconds, status in ((600, 200), (90_000, 500)):
        receiver.status = 500
        office.tell("one")
        office.flush()
        age(seconds)
        receiver.status = status
        office.flush()
    [sent] = receiver.got("ops")
    assert sent["message"].startswith("Delayed: this is from")
    assert "is given up" in office.records("notice.failed")[-1]["summary"]
    office.settled()


def test_a_request_that_was_answered_meanwhile_wakes_nobody(office, receiver):
    office.set(notify=receiver.url("ops"))
    office.vote(office.ask(), "anyone")
    office.lapse(office.ask())
    office.flush()
    assert receiver.posts == []


def test_an_address_added_by_a_reload_gets_what_still_waits(office, receiver):
    office.set(notify=receiver.url("old"))
    office.tell("past")
    office.ask()
    with office.dispatcher():
        office.settled()
        office.set(notify=[receiver.url("old"), receiver.url("new")])
        until(lambda: receiver.got("new"))
    assert (receiver.titles("old"), receiver.titles("new")) == (["past", ASKED], [ASKED])


def test_a_storm_is_folded_but_its_requests_are_not(office, receiver):
    office.set(notify=receiver.url("ops"))
    office.tell(*(f"NODE{n} is not answering" for n in range(200)), severity="warning")
    office.tell("The breaker has tripped", severity="critical")
    approval = office.ask()
    with office.dispatcher():
        until(lambda: ASKED in receiver.titles("ops"))
    *singles, request, digest = receiver.got("ops")
    assert len(singles) == routing.STORM
    assert f"remediate approve {approval.id}" in request["message"]
    assert digest["title"].startswith("191 notices since")
    assert digest["title"].endswith(": 1 critical, 190 warning")
    assert digest["message"].startswith("- The breaker has tripped\n- NODE10 is not answering")
    assert "And 161 more." in digest["message"]
    assert "Audit head" in digest["message"]


def test_a_digest_goes_out_by_itself(office, receiver, monkeypatch):
    monkeypatch.setattr(routing, "DIGEST_AFTER", 0.2)
    office.set(notify=receiver.url("ops"))
    office.tell(*["flapping"] * (routing.STORM + 3))
    with office.dispatcher():
        office.settled()
    assert receiver.got("ops")[-1]["message"].startswith("- flapping (3 times)")


def test_several_dispatchers_send_each_notice_once_and_in_order(office, receiver):
    office.set(notify=[receiver.url("ops"), {"url": receiver.url("ops"), "groups": "print"}])
    with office.dispatcher(), office.dispatcher(), office.dispatcher():
        office.tell(*"abcdefgh")
        office.settled()
    assert receiver.titles("ops") == list("abcdefgh")


def test_notify_test_tries_every_route(office, receiver):
    assert office.run("notify-test").code == 2
    office.set(
        notify=[{"url": receiver.url("ops"), "groups": "print"}, "nosuch://hunter2", "${UNSET}"],
        approvers={"postmaster": {"notify": receiver.url("postmaster")}},
    )
    ran = office.run("notify-test")
    assert (ran.code, "hunter2" in ran.out + ran.err) == (1, False)
    assert ran.out.splitlines() == [
        "ok      notify 1 (JSON)",
        "failed  notify 2: apprise does not accept the URL; `remediate check` gives its line",
        "failed  notify 3: the environment variable UNSET is not set",
        "ok      approver postmaster (JSON)",
    ]
    assert "about nodes in print, of severity info or higher" in receiver.got("ops")[0]["message"]
    office.set(notify=[])
    ran = office.run("notify-test", "--json")
    assert (ran.code, [each["ok"] for each in ran.json]) == (0, [True])
