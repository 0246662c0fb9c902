"""`policy.escalate` in the real engine, with plans from real PowerShell."""

import getpass

import pytest

from tests.approvals.support import Receiver
from tests.harness import until
from tests.runs.driven import Driven
from tests.runs.playbooks import manual, marks, touch, watched
from tests.runs.runbooks import estate, said, say

ONCALL = {"os_user": getpass.getuser()}


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Receiver() as receiver:
        yield receiver


def people(receiver, *names):
    return {"oncall": ONCALL} | {name: {"notify": receiver.url(name)} for name in names}


def skip_ahead(site, minutes):
    clock = site.db.sources.clock
    site.db.sources.clock = lambda: clock() + 60 * minutes


def test_each_stage_comes_once_across_a_takeover_and_none_after_the_answer(site, receiver):
    stages = [{"after": f"{n}m", "to": x} for n, x in ((5, "lead"), (10, "boss"), (20, "board"))]
    site.set(policy={"escalate": stages}, approvers=people(receiver, "lead", "boss", "board"))
    site.add(manual())
    with Driven(site, "first") as first, Driven(site, "second") as second:
        run = first.by_hand(waits=True)
        approval = first.pending()
        assert site.rows("runs", id=run)[0].wake_at == approval.asked_at + 300
        skip_ahead(site, 5)
        first.until(lambda: site.records("approval.escalated"))
        second.engine.take(run, epoch=1)
        skip_ahead(site, 5)
        first.engine.tick()
        second.until(lambda: site.records("approval.escalated")[1:])
        site.vote(approval.id, "boss")
        assert second.ended(run).outcome == "done"
        skip_ahead(site, 15)
        second.engine.tick()
    assert [x["detail"]["asked"] for x in site.records("approval.escalated")] == [
        ["lead"],
        ["boss"],
    ]
    assert marks(site) == 1


def test_a_question_to_someone_at_a_terminal_is_not_escalated(site, driven, receiver):
    site.set(policy={"escalate": [{"after": "1m", "to": "boss"}]})
    site.set(approvers=people(receiver, "boss") | {"postmaster": {}})
    site.add(manual())
    run = driven.by_hand(asks=True)
    driven.pending()
    skip_ahead(site, 20)
    driven.engine.tick()
    skip_ahead(site, 20)
    assert (driven.ended(run).outcome, site.records("approval.escalated")) == ("expired", [])


@pytest.mark.slow
def test_the_daemon_asks_the_managers_once_though_it_is_restarted(site, receiver):
    policy = {"mode": "act", "escalate": [{"after": "1s", "to": ["managers"]}]}
    site.set(policy=policy, approvers=people(receiver, "boss"), notify=receiver.url("ops"))
    site.set(contact_groups={"managers": ["boss"]})
    site.add(watched())
    touch(site, "fault")
    with site.daemon():
        until(lambda: receiver.got("boss"))
    with site.daemon():
        site.vote(site.pending().id, "boss")
        assert site.outcome() == "resolved"
    asked, ended = receiver.titles("boss")
    assert (asked, receiver.titles("ops")[-1]) == (
        "Still needs approval after 1s: fix on PRINT01",
        ended,
    )
    assert "it is escalated to managers" in site.run("show", site.rows("incidents")[0].id).out


@pytest.mark.slow
def test_a_rollout_has_the_stages_of_each_of_its_nodes(endpoint, tmp_path, receiver):
    site = estate(endpoint, tmp_path, W1={"groups": ["web"]}, W2={"groups": ["web", "shop"]})
    site.add(manual(say("{{ node.name }}", risk="high")))
    overrides = [{"groups": "shop", "escalate": [{"after": "1s", "to": ["owner", "half"]}]}]
    approvers = people(receiver, "boss", "owner", "half")
    approvers["half"]["groups"] = ["shop"]
    policy = {"escalate": [{"after": "1s", "to": "boss"}], "overrides": overrides}
    site.set(policy=policy, approvers=approvers)
    with site.spawn("run", "--playbook", "fix", "--group", "web", "--wait") as command:
        until(lambda: receiver.got("boss") and receiver.got("owner"))
        site.vote(site.pending().id, "owner")
        assert command.wait(120) == 0
    [record] = site.records("approval.escalated")
    assert (record["detail"]["asked"], said(site)) == (["boss", "owner"], ["W1", "W2"])
    assert receiver.got("half") == []
