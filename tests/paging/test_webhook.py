"""Signed webhooks, checked by the library of Standard Webhooks."""

import pytest

from remediator.notify import routing
from tests.approvals.support import HOSTILE, WEB
from tests.harness import until
from tests.paging.support import SECRET


@pytest.fixture
def desk(desk, hook):
    desk.set(notify=hook.route(), web=WEB)
    return desk


def test_every_event_has_the_same_fields(desk, hook):
    approval = desk.incident(key=HOSTILE)
    desk.flush()
    desk.run("close", approval.incident)
    desk.flush()
    desk.tell("EXCH01 is not answering", node="EXCH01")
    desk.flush()
    assert hook.types == ["approval.asked", "run.ended", "incident.closed", "notice"]
    assert len({frozenset(event["data"]) for event in hook.events}) == 1
    asked, _, closed, _ = (event["data"] for event in hook.events)
    assert asked["link"] == f"{WEB['url']}/approvals/{approval.id}"
    assert (closed["outcome"], closed["fixed"]) == ("cancelled", False)
    assert max(len(request.body) for request in hook.requests) < 100_000


def test_a_retry_has_the_same_id_and_keeps_its_place_but_delays_no_other_incident(desk, hook):
    hook.faults.append("lose")
    first = desk.incident()
    desk.finish(first, "resolved")
    other = desk.incident("PRINT01")
    with desk.dispatcher():
        until(lambda: "incident.closed" in hook.types)
    assert [(x["data"]["incident"], x["type"]) for x in hook.events] == [
        (first.incident, "approval.asked"),
        (other.incident, "approval.asked"),
        (first.incident, "approval.asked"),
        (first.incident, "run.ended"),
        (first.incident, "incident.closed"),
    ]
    ids = [request.headers["webhook-id"] for request in hook.requests]
    assert (hook.events[0], len(set(ids))) == (hook.events[2], 4)
    assert ids == [event["id"] for event in hook.events]


def test_a_storm_is_not_folded(desk, hook):
    titles = [str(n) for n in range(routing.STORM + 5)]
    desk.tell(*titles)
    desk.flush()
    assert [event["data"]["title"] for event in hook.events] == titles


def test_another_secret_does_not_verify_and_a_redirect_is_not_followed(desk, hook):
    desk.set(notify=hook.route(secret="A" * 43))
    assert "refused it with HTTP 401" in desk.run("notify-test").out
    desk.set(notify=hook.route(secret=SECRET.removeprefix("whsec_")))
    hook.faults.append((307, {"Location": f"{hook.url}/elsewhere"}))
    ran = desk.run("notify-test")
    assert ("HTTP 307" in ran.out, "hunter2" in ran.out, len(hook.requests)) == (True, False, 2)
    assert desk.run("notify-test").code == 0


@pytest.mark.parametrize(
    ("keys", "cause"),
    [({"secret": "hunter2"}, "24 to 64 bytes in Base64"), ({"url": "hunter2"}, "must begin with")],
)
def test_check_finds_what_cannot_be_used(desk, hook, keys, cause):
    desk.set(notify=hook.route(**keys))
    ran = desk.run("check")
    assert (ran.code != 0, cause in ran.out + ran.err) == (True, True)
    assert "hunter2" not in ran.out + ran.err
