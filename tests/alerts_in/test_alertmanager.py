"""A real Alertmanager against the real route."""

import time

import pytest
from sqlalchemy import update

from remediator.model.times import iso
from remediator.store.tables.watching import alerts
from tests.alertmanager import alertmanager, alertmanager_pair, firing
from tests.alerts_in.site import AlertSite
from tests.harness import until
from tests.postgres import postgres_server

pytestmark = pytest.mark.system
SPOOLER = {"instance": "web01.example.org:9182", "service": "Spooler"}


def test_an_alert_fires_is_repeated_resolves_and_fires_again(site):
    _, token = site.alert_token()
    with alertmanager(site.base, token, {"repeat_interval": "1s"}) as sender:
        began = time.time() - 30
        alert = sender.fire("ServiceDown", None, began, **SPOOLER)
        until(lambda: sender.accepted >= 2)
        [stored] = site.alerts()
        assert (stored["node"], stored["started_at"]) == ("WEB01", iso(began))
        assert (stored["status"], stored["resolved_at"]) == ("firing", None)
        assert stored["deliveries"] >= 2
        sender.resolve(alert)
        until(lambda: site.alerts()[0]["resolved_at"])
        sender.fire("ServiceDown", **SPOOLER)
        until(lambda: [x["status"] for x in site.alerts()] == ["resolved", "firing"])
        assert sender.failed == 0


def test_an_alert_that_prometheus_could_not_renew_comes_back_with_its_old_start(site):
    with alertmanager(site.base, site.alert_token()[1]) as sender:
        alert = firing("ServiceDown", **SPOOLER)
        sender.send(alert | {"endsAt": iso(time.time() + 6)})
        until(lambda: any(x["resolved_at"] for x in site.alerts()))
        with site.db.write() as tx:
            tx.execute(update(alerts).values(resolution_heard=time.time() - 3600))
        sender.send(alert)
        until(lambda: [x["status"] for x in site.alerts()] == ["resolved", "firing"])
        assert len({row.started_at for row in site.rows("alerts")}) == 1


def test_it_tries_again_until_the_database_is_back(tmp_path):
    with (
        postgres_server() as database,
        AlertSite(tmp_path, database=database.new_database()).served() as site,
        # With an hour between a group's notifications, only a retry can bring the alert.
        alertmanager(site.base, site.alert_token()[1], {"group_interval": "1h"}) as sender,
    ):
        database.stop()
        sender.fire("ServiceDown", {"summary": "a\0b"}, **SPOOLER)
        until(lambda: "503" in sender.log)
        database.start()
        [stored] = until(site.alerts)
        assert (stored["standing"], stored["annotations"]) == ("waiting", {"summary": "a\ufffdb"})


def test_a_pair_that_hears_two_replicas_of_prometheus_makes_one_alert(site):
    _, token = site.alert_token()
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


def test_an_alert_goes_on_firing_until_both_replicas_have_resolved_it(site):
    a, b = (firing("ServiceDown", prometheus_replica=name, **SPOOLER) for name in "ab")
    with alertmanager(site.base, site.alert_token()[1], {"group_wait": "1s"}) as sender:
        sender.send(a, b)
        [before] = until(lambda: [x["deliveries"] for x in site.alerts() if x["deliveries"] > 1])
        sender.resolve(a)
        [stored] = until(lambda: [x for x in site.alerts() if x["deliveries"] > before])
        assert stored["status"] == "firing"
        sender.resolve(b)
        until(lambda: site.alerts()[0]["status"] == "resolved")


def test_two_that_cannot_gossip_both_send_and_make_one_alert(site):
    _, token = site.alert_token()
    with alertmanager(site.base, token) as one, alertmanager(site.base, token) as other:
        other.send(one.fire("ServiceDown", **SPOOLER))
        until(lambda: one.accepted and other.accepted and site.alerts()[0]["deliveries"] == 2)
    assert len(site.alerts()) == 1


def test_a_storm_is_stored_whole_unless_the_sender_cuts_it(site):
    name, token = site.alert_token()
    notes = {"description": "The service has stopped. " * 20}
    storm = [firing("ServiceDown", notes, instance="WEB01", service=f"s{n}") for n in range(250)]
    with alertmanager(site.base, token, {"group_wait": "1s"}, max_alerts=10) as cutting:
        cutting.send(*storm)
        assert "alerts out of a group. Set `max_alerts`" in until(lambda: site.losses(name))[0]
    with alertmanager(site.base, token) as sender:
        sender.send(*storm)
        until(lambda: len(site.rows("alerts")) == len(storm))
