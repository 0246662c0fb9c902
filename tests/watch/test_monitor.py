import time

from remediator.config.rules import rules_for
from remediator.daemon.daemon import Daemon
from remediator.model.facts import Event
from remediator.store import controllers
from remediator.watch.monitor import Monitor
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
