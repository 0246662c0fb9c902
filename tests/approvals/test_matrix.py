"""Against a real Synapse."""

import re
from secrets import token_hex

import pytest

from remediator.lab.world import Lab
from tests.approvals.support import CHANGE, HOSTILE, WEB
from tests.approvals.synapse import synapse_server
from tests.harness import until
from tests.incidents.conftest import ExchangeSite

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def synapse(tmp_path_factory):
    with synapse_server(tmp_path_factory.mktemp("synapse")) as server:
        yield server


class Room:
    """Private, with the bot invited but not yet in it."""

    def __init__(self, synapse):
        names = ("bot", "oncall", "postmaster", "stranger")
        self.bot, self.oncall, self.postmaster, self.stranger = map(synapse.user, names)
        alias, guests = f"ops-{token_hex(3)}", [self.bot.id, self.oncall.id, self.stranger.id]
        self.alias = f"#{alias}:localhost"
        made = {"preset": "private_chat", "room_alias_name": alias, "invite": guests}
        self.id = self.postmaster.call("POST", "v3/createRoom", made)["room_id"]
        for user in (self.oncall, self.stranger):
            user.call("POST", f"v3/join/{self.id}", {})
        self.settings = {
            "matrix": {"homeserver": synapse.url, "token": self.bot.token},
            "notify": {"matrix": self.alias},
            "approvers": {name: {"matrix": getattr(self, name).id} for name in names[1:3]},
        }

    def upgrade(self, version="12"):
        """As a client does it, but nobody is invited yet. Returns the old room's ID."""
        old = self.id
        made = self.postmaster.call("POST", f"v3/rooms/{old}/upgrade", {"new_version": version})
        self.id = made["replacement_room"]
        return old

    def invite(self, user):
        self.postmaster.call("POST", f"v3/rooms/{self.id}/invite", {"user_id": user.id})

    def offered(self, request):
        """The reactions that the bot has put under it."""
        relations = [x["content"]["m.relates_to"] for x in self.from_bot("m.reaction")]
        return "".join(x["key"][0] for x in relations if x["event_id"] == request["event_id"])

    def from_bot(self, kind="m.room.message"):
        events = self.postmaster.timeline(self.id)
        return [x for x in events if (x["sender"], x["type"]) == (self.bot.id, kind)]

    def said(self, words):
        """Wait for the bot's first message, not counting edits, that holds them."""

        def found():
            posted = [x for x in self.from_bot() if "m.new_content" not in x["content"]]
            return [x for x in posted if words in x["content"]["body"]]

        return until(found)[0]

    def now(self, event):
        """Its text as the server says that it was last edited."""
        got = self.postmaster.call("GET", f"v3/rooms/{self.id}/event/{event['event_id']}")
        edit = got["unsigned"].get("m.relations", {}).get("m.replace")
        return (edit["content"]["m.new_content"] if edit else got["content"])["body"]


@pytest.fixture
def room(synapse):
    return Room(synapse)


def test_the_whole_loop(room, tmp_path):
    with Lab("2003-cluster") as lab:
        site = ExchangeSite(tmp_path, lab, None)
        site.set(**room.settings)
        with site.watching():
            lab.mail.stall("restart", backlog=300)
            request = room.said("Approval needed: tracking-stall")
            assert "(service.restart, high risk)" in request["content"]["body"]
            room.stranger.react(room.id, request, "✅")
            refusal = room.said("is not among the site's approvers")
            assert refusal["content"]["m.mentions"] == {"user_ids": [room.stranger.id]}
            assert (site.applied(), site.pending().state) == ([], "pending")
            room.postmaster.react(room.id, request, "✅")
            assert site.outcome() == "resolved"
            until(lambda: "Outcome: resolved." in room.now(request))
            closing = room.said("Resolved: tracking-stall")
        assert (lab.mail.local, len(lab.changes("offline"))) == (0, 1)
    assert "Approved by postmaster at" in room.now(request)
    relation = closing["content"]["m.relates_to"]
    assert (relation["rel_type"], relation["event_id"]) == ("m.thread", request["event_id"])
    assert [x["actor"] for x in site.records("vote.refused")] == [room.stranger.id]
    [vote] = site.records("vote.cast")
    assert (vote["actor"], vote["detail"]["via"]) == ("postmaster", "matrix")
    assert "approved by postmaster" in site.record("operation.sent")["summary"]


def test_what_came_while_nobody_listened_is_heard_once_and_late_is_late(office, room):
    office.set(**room.settings)
    in_time, late = office.ask(), office.ask(node="PRINT01")
    office.flush()
    first, second = room.said("on EXCH01"), room.said("on PRINT01")
    assert first["content"]["m.mentions"] == {"user_ids": [room.oncall.id, room.postmaster.id]}
    offered = [x["content"]["m.relates_to"]["key"] for x in room.from_bot("m.reaction")][:3]
    regretted = room.oncall.react(room.id, first, "✅")["event_id"]
    room.oncall.call("PUT", f"v3/rooms/{room.id}/redact/{regretted}/{token_hex()}", {})
    room.postmaster.react(room.id, first, offered[1])
    room.postmaster.react(room.id, second, "✅")
    office.lapse(late)
    with office.dispatcher(), office.dispatcher():
        room.said("Not counted: it expired at")
        until(lambda: "Skipped by postmaster" in room.now(first))
    with office.dispatcher():
        room.oncall.react(room.id, first, offered[2])
        room.said("Not counted: it is already skipped by postmaster")
        room.said("Opposite answers")
    assert (office.state(in_time), office.state(late)) == ("skipped", "pending")
    assert [x["actor"] for x in office.records("vote.refused")] == ["postmaster", "oncall"]


def test_only_an_answer_to_the_bots_own_request_counts_even_after_a_restart(office, room, synapse):
    office.set(**room.settings)
    approval = office.ask()
    with office.dispatcher():
        request = room.said("Approval needed")
        lookalike = request["content"] | {"body": "Pizza?"}
        room.postmaster.react(
            room.id, room.stranger.send(room.id, "m.room.message", lookalike), "✅"
        )
        room.postmaster.react(room.id, request, "👍")
        room.stranger.send(room.id, "m.reaction", {"m.relates_to": "✅"})
        room.stranger.react(room.id, request, "❌")
        room.said("Not counted")
        assert office.state(approval) == "pending"
        synapse.stop()
        synapse.start()
        room.oncall.react(room.id, request, "❌")
        until(lambda: "Denied by oncall" in room.now(request))


def test_a_burst_beyond_the_rate_limit_loses_no_reaction_and_doubles_nothing(office, room):
    office.set(**room.settings)
    asked = [office.ask() for _ in range(3)]
    office.tell("Afterwards")
    with office.dispatcher():
        office.settled()
    *requests, last = room.from_bot()
    assert [x["content"].get("remediator.approval") for x in requests] == [x.id for x in asked]
    assert [room.offered(x) for x in requests] == ["✅⏭❌"] * 3
    assert last["content"]["body"].startswith("Afterwards")


def test_a_refusal_that_meets_the_rate_limit_comes_later(office, room):
    office.set(**room.settings)
    approval = office.ask()
    with office.dispatcher():
        request = room.said("Approval needed")
        office.settled()
        with pytest.raises(AssertionError, match="M_LIMIT_EXCEEDED"):
            while True:
                room.bot.send(room.id, "org.example.filler", {})
        room.stranger.react(room.id, request, "✅")
        room.said("is not among the site's approvers")
    assert office.state(approval) == "pending"


@pytest.mark.parametrize(("by", "version"), [("alias", "12"), ("id", "11")])
def test_a_waiting_request_moves_to_the_upgraded_room(office, room, by, version):
    office.set(**room.settings | {"notify": {"matrix": getattr(room, by)}})
    approval = office.ask(incident="i-1")
    with office.dispatcher():
        office.settled()
        room.upgrade(version)
        office.tell("Still stalled", incident="i-1")
        assert "invite the bot" in office.record("notice.failed")["summary"]
        room.invite(room.bot)
        room.said("Still stalled")
        request = room.said("Approval needed")
        until(lambda: room.offered(request) == "✅⏭❌")
        room.postmaster.react(room.id, request, "✅")
        until(lambda: "Approved by postmaster" in room.now(request))
    assert office.state(approval) == "approved"
    assert sum("remediator.approval" in x["content"] for x in room.from_bot()) == 1


@pytest.mark.parametrize("by", ["alias", "id"])
def test_an_upgrade_while_nobody_listened_loses_no_answer(office, room, by):
    office.set(**room.settings | {"notify": {"matrix": getattr(room, by)}})
    answered, waiting = office.ask(), office.ask(node="PRINT01")
    office.flush()
    room.oncall.react(room.id, room.said("on EXCH01"), "❌")
    room.upgrade()
    with office.dispatcher():
        until(lambda: office.state(answered) == "denied")
        room.invite(room.bot)
        room.postmaster.react(room.id, room.said("on PRINT01"), "✅")
        until(lambda: office.state(waiting) == "approved")
    assert not any("on EXCH01" in x["content"]["body"] for x in room.from_bot())


def test_only_a_real_successor_is_followed(office, room):
    office.set(**room.settings)
    other = room.stranger.call("POST", "v3/createRoom", {"preset": "public_chat"})["room_id"]
    tombstone = {"body": "Moved", "replacement_room": other}
    state = f"v3/rooms/{room.id}/state/m.room.tombstone"
    # With a state key, it is not the room's tombstone.
    room.postmaster.call("PUT", f"{state}/x", tombstone)
    assert office.run("notify-test").code == 0
    room.said("Who can answer here")
    room.postmaster.call("PUT", state, tombstone)
    ran = office.run("notify-test")
    assert (ran.code, "is not its successor" in ran.out) == (1, True)
    assert not [x for x in room.stranger.timeline(other) if x["type"] == "m.room.message"]


def test_hostile_text_stays_text(office, room):
    office.set(**room.settings, web=WEB)
    approval = office.ask(text=HOSTILE)
    office.flush()
    request = room.said("Approval needed")
    content = request["content"]
    for text in (content["body"], content["formatted_body"]):
        assert all(part in text for part in (CHANGE, f"/approvals/{approval.id}"))
        assert "@room" not in text
    tags = set(re.findall(r"</?(\w+)", content["formatted_body"]))
    assert tags == {"p", "b", "span", "br", "a", "details", "summary"}
    assert content["formatted_body"].count("<a ") == 1
    office.vote(approval, "oncall")
    office.flush()
    assert "Approved by oncall" in room.now(request)


def test_notify_test_says_what_to_mend(office, room, synapse):
    office.set(**room.settings)
    assert office.run("notify-test").code == 0
    room.said("Who can answer here: oncall, postmaster.")
    for token, said in ((synapse.user("outsider").token, "invite"), ("hunter2", "check `token`")):
        office.set(matrix={"homeserver": synapse.url, "token": token})
        ran = office.run("notify-test")
        assert (ran.code, said in ran.out, token in ran.out) == (1, True, False)
