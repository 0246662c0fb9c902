import time

from remediator.config.rules import rules_for
from remediator.daemon.daemon import Daemon
from remediator.detect.conditions.events import MAX_AGE
from remediator.model.facts import Event
from remediator.store import controllers
from remediator.watch.monitor import Monitor, restore
from tests.harness import TestSite


def test_an_event_whose_key_is_too_long_is_left_out_and_told_once(tmp_path):
    site = TestSite(tmp_path, {"nodes": {"N1": {"groups": ["services"]}}})
    controller = Daemon(site.config).controller
    lease = controllers.renew_leases(controller.db, controller.id, ["N1"])["N1"]
    monitor = Monitor(controller, lease, rules_for(controller.site))
    for _ in range(2):
        about = ("N1", "System", "Service Control Manager", 7034, time.time())
        monitor.restore_fact(Event(*about, params=("x" * 501,)))
        monitor.tick(set())
    [notice] = site.notices()
    assert "its key has more than 500 characters" in notice


def test_after_a_restart_a_late_event_does_not_reopen_a_closed_incident(tmp_path, monkeypatch):
    site = TestSite(tmp_path, {"nodes": {"N1": {"groups": ["services"]}}}, policy={"mode": "act"})
    controller = Daemon(site.config).controller
    lease = controllers.renew_leases(controller.db, controller.id, ["N1"])["N1"]
    rules = [x for x in rules_for(controller.site) if any(7034 in f.ids for f in x.filters)]
    about = ("N1", "System", "Service Control Manager", 7034)
    began = time.time()
    Monitor(controller, lease, rules).deliver([Event(*about, began, params=("Spooler",))])
    assert site.run("close", site.rows("incidents")[0].id).code == 0

    later = began + MAX_AGE - 60
    monkeypatch.setattr("remediator.watch.monitor.time_of", lambda tx: later)
    restarted = Monitor(controller, lease, rules)
    with site.db.read() as tx:
        restore(tx, [restarted])
    restarted.deliver([Event(*about, began + 0.001, params=("Spooler",))])
    assert len(site.rows("incidents")) == 1
    restarted.deliver([Event(*about, later, params=("Spooler",))])
    assert len(site.rows("incidents")) == 2
