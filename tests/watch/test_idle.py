"""What a watch does, and leaves undone, while nothing happens."""

from remediator.lab.world import Lab
from remediator.model.facts import Heard
from remediator.remote import connection
from remediator.remote.fleet import Fleet
from remediator.store import facts
from remediator.watch import recorder, watcher

STALL = {"trigger": {"event": {"log": "Application", "source": "MSExchangeSA", "id": 1031}}}
SILENT = {"trigger": {"no_event": STALL["trigger"]["event"], "for": "1h"}}


def test_an_answer_is_stored_if_it_has_news_or_after_a_while(open_lab, watching, monkeypatch):
    lab, fleet = open_lab("windows")
    (name,) = lab.servers

    def stored():
        watching.settle(name)
        with watching.db.read() as tx:
            record = facts.bookmarks(tx, name)["application"]["record"]
            return int(record), facts.node_health(tx)[name].last_heard

    monkeypatch.setattr(recorder, "IDLE_WRITE_EVERY", 3600)
    # On a slow machine the node's clock would else seem to move.
    monkeypatch.setattr(recorder, "SKEW_STEP", 3600)
    watching.start(fleet, watching.site(lab.inventory(), STALL), name)
    first = stored()
    assert stored() == first

    lab[name].log_event("Application", "Unwanted", 1)
    moved = stored()
    assert moved[0] == first[0] + 1

    monkeypatch.setattr(recorder, "IDLE_WRITE_EVERY", 0)
    assert stored()[1] > moved[1]


def test_one_script_is_sent_and_lasts_through_many_requests_and_an_event(
    pwsh, watching, monkeypatch
):
    monkeypatch.setattr(connection, "POLL", 1)
    monkeypatch.setattr(watcher, "WAITS_PER_CALL", 10_000)
    with Lab("windows") as lab, Fleet(watching.site(lab.inventory(), STALL)) as fleet:
        ((name, server),) = lab.servers.items()
        requests = server.endpoint.requests
        watching.start(fleet, fleet.site, name)
        asked = requests["Receive"]
        watching.until(lambda: requests["Receive"] >= asked + 3)
        server.log_event("Application", "MSExchangeSA", 1031)
        watching.until(lambda: watching.events)
        # One turn gives the node its jobs, and the next runs them.
        assert (requests["Command"], requests["Send"]) == (1, 2)
        watching.stop()


def test_a_rule_about_silence_hears_from_the_node_after_every_wait(open_lab, watching, monkeypatch):
    monkeypatch.setattr(watcher, "WAITS_PER_CALL", 10_000)
    lab, fleet = open_lab("windows")
    watching.start(fleet, watching.site(lab.inventory(), STALL, SILENT), *lab.servers)
    watching.until(lambda: len(watching.of(Heard)) >= 4)
    assert watching.events == []
