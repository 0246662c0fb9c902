"""Many keys on one node, and one fault on many nodes."""

import time

import pytest

from remediator.daemon.daemon import Daemon
from remediator.daemon.monitor import Monitor, recall
from remediator.detect.rules import rules_for
from remediator.engine.folding import KEY
from remediator.engine.opening import open_incident
from remediator.model.facts import Event, Match
from remediator.store import controllers
from tests.harness import TestSite


def crashes(*keys):
    now = time.time()
    about = ("N1", "System", "Service Control Manager", 7034, now)
    return [Event(*about, params=(f"service {key}",)) for key in keys]


def test_keys_past_the_limit_go_into_one_incident_and_records_grow_linearly(tmp_path):
    site = TestSite(tmp_path, {"nodes": {"N1": {"groups": ["services"]}}}, policy={"mode": "act"})
    controller = Daemon(site.config).controller
    lease = controllers.renew_leases(site.db, controller.id, ["N1"])["N1"]
    monitor, storm = Monitor(controller, lease, rules_for(controller.site)), crashes(*range(3000))
    monitor.deliver(storm)
    [folded] = site.rows("incidents", key=KEY)
    assert (len(site.rows("incidents")), folded.outcome, folded.closed_at) == (
        11,
        "escalated",
        None,
    )
    listed = [key for x in site.records("incident.folded") for key in x["detail"]["keys"]]
    assert listed == [event.params[0] for event in storm[10:]]
    [notice] = site.notices()
    assert "`guards.open_keys`" in notice and "2,990 in all" in site.run("show", folded.id).out
    records = len(site.records())
    assert records < 100

    # A controller that starts is handed the same events again, and by then there may be room.
    assert site.run("close", site.rows("incidents", key="service 0")[0].id).code == 0
    restarted = Monitor(controller, lease, rules_for(controller.site))
    with site.db.read() as tx:
        recall(tx, [restarted])
    restarted.deliver(storm)
    assert (len(site.rows("incidents")), len(site.rows("folded"))) == (11, 2990)
    restarted.deliver(crashes(2999))
    assert len(site.rows("incidents", key="service 2999")) == 1


@pytest.mark.parametrize(("firing", "trips"), [(7, False), (8, True)])
def test_the_breaker_is_also_judged_among_the_nodes_that_a_playbook_watches(
    tmp_path, firing, trips
):
    nodes = {f"N{n}": {"groups": ["services"] if n < 30 else []} for n in range(200)}
    site = TestSite(tmp_path, {"nodes": nodes})
    loaded = Daemon(site.config).controller.site
    with site.db.write() as tx:
        for name in list(nodes)[:firing]:
            open_incident(tx, loaded, Match("crashed-service", name, "Spooler", name, time.time()))
    tripped = [record["summary"] for record in site.records("breaker.tripped")]
    assert ["8 of the 30 nodes" in each for each in tripped] == ([True] if trips else [])
