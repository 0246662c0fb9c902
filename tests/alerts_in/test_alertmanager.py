"""A real Alertmanager against the real route."""

import time

import pytest

from remediator.model.times import iso
from tests.alertmanager import alertmanager, alertmanager_pair, firing
from tests.harness import until

pytestmark = pytest.mark.system
SPOOLER = {"instance": "web01.example.org:9182", "service": "Spooler"}


def test_an_alert_fires_is_repeated_resolves_and_fires_again(own_site):
    site, (_, token) = own_site, own_site.alert_token()
    with alertmanager(site.base, token, {"repeat_interval": "1s"}) as sender:
        began = time.time() - 30
        alert = sender.fire("ServiceDown", {"summary": "a\0b"}, began, **SPOOLER)
        until(lambda: sender.accepted >= 2)
        [stored] = site.alerts()
        assert (stored["node"], stored["started_at"]) == ("WEB01", iso(began))
        assert (stored["status"], stored["resolved_at"]) == ("firing", None)
        assert stored["deliveries"] >= 2 and stored["annotations"] == {"summary": "a\ufffdb"}
        sender.resolve(alert)
        until(lambda: site.alerts()[0]["resolved_at"])
        sender.fire("ServiceDown", **SPOOLER)
        until(lambda: [x["status"] for x in site.alerts()] == ["resolved", "firing"])
        assert sender.failed == 0


def test_it_tries_again_until_the_database_takes_the_alert(own_site):
    site, (_, token) = own_site, own_site.alert_token()
    # With an hour between a group's notifications, only a retry can bring the alert.
    with alertmanager(site.base, token, {"group_interval": "1h"}) as sender:
        with site.unwritable():
            sender.fire("ServiceDown", **SPOOLER)
            until(lambda: sender.failed)
        assert until(site.alerts)[0]["standing"] == "waiting"


def test_a_pair_that_hears_two_replicas_of_prometheus_makes_one_alert(own_site):
    site, (_, token) = own_site, own_site.alert_token()
    replicas = [
        firing("ServiceDown", None, time.time() - age, prometheus_replica=name, **SPOOLER)
        for name, age in (("a", 40), ("b", 25))
    ]
    with alertmanager_pair(site.base, token) as pair:
        for each in pair:
            each.send(*replicas)
        until(lambda: any(x["deliveries"] >= 2 for x in site.alerts()))
        for each in pair:
            each.resolve(*replicas)
        until(lambda: site.alerts()[0]["status"] == "resolved")
    assert len(site.alerts()) == 1


def test_two_that_cannot_gossip_both_send_and_make_one_alert(own_site):
    site, (_, token) = own_site, own_site.alert_token()
    with alertmanager(site.base, token) as one, alertmanager(site.base, token) as other:
        other.send(one.fire("ServiceDown", **SPOOLER))
        until(lambda: one.accepted and other.accepted and site.alerts()[0]["deliveries"] == 2)
    assert len(site.alerts()) == 1


def test_a_storm_is_stored_whole_unless_the_sender_cuts_it(own_site):
    site, (name, token) = own_site, own_site.alert_token()
    notes = {"description": "The service has stopped. " * 20}
    storm = [firing("ServiceDown", notes, instance="WEB01", service=f"s{n}") for n in range(500)]
    with alertmanager(site.base, token, {"group_wait": "1s"}, max_alerts=10) as cutting:
        cutting.send(*storm)
        assert "alerts out of a group. Set `max_alerts`" in until(lambda: site.losses(name))[0]
    with alertmanager(site.base, token) as sender:
        sender.send(*storm)
        until(lambda: len(site.rows("alerts")) == len(storm))
