"""From deliveries to incidents, on a real database with a clock that the test moves."""

import time
from dataclasses import replace
from itertools import permutations

import pytest

from remediator.config.load import load_site
from remediator.engine.controller import Controller
from remediator.model.alerts import Alert
from remediator.model.grant import Grant
from remediator.operator_commands import alerts
from remediator.store import controllers, incidents, retention
from remediator.watch.scheduler import Scheduler, rules_by_unit
from remediator.web.alert_forms import alertmanager
from tests.harness import TestSite

START = float(int(time.time()) - 86400)
NODES = {
    "WEB01": {"address": "web01.corp.example", "groups": ["web"]},
    "WEB02": {"address": "2001:db8::2", "groups": ["web"]},
    "WEB03": {"address": "192.0.2.3", "groups": ["web"]},
    "WEB04": {"address": "192.0.2.4", "groups": ["web"], "port": 1},
    "WEB05": {"address": "192.0.2.4", "groups": ["web", "blue"], "port": 2},
    "SQL01": {"address": "192.0.2.3", "groups": ["sql"]},
}
RESTART = {
    "name": "restart",
    "groups": ["web"],
    "trigger": {"alert": {"name": "ServiceDown"}},
    "per": "{{ alert.labels.service }}",
    "steps": [{"action": "service.restart", "with": {"name": "{{ incident.key }}"}}],
}


def firing(start=0, id="a", **labels):
    labels = {"instance": "WEB01", "service": "W3SVC"} | labels
    began = None if start is None else START + start
    return Alert("plain", id, "ServiceDown", began, labels={k: x for k, x in labels.items() if x})


def resolved(start, end):
    return replace(firing(start), resolved=True, resolved_at=None if end is None else START + end)


class Shop:
    def __init__(self, folder, **settings):
        self.site, self.now = TestSite(folder, {"nodes": NODES}, RESTART, **settings), START
        self.db = self.site.db
        self.db.sources.clock = lambda: self.now
        self.restart()

    def restart(self):
        self.loaded = load_site(self.site.config)
        controller = Controller("watcher", self.loaded, self.db, fleet=None)
        self.scheduler = Scheduler(controller, rules_by_unit(self.loaded), lambda _: None)

    def receive(self, *sent, groups=None):
        return alerts.receive(self.db, self.loaded, "prometheus", groups, sent)

    def watch(self):
        """Returns how many incidents there have been."""
        with self.db.write() as tx:
            controllers.beat(tx, "watcher", daemon=True)
        self.scheduler.renew_leases()
        self.scheduler.tick_monitors()
        return len(self.site.rows("incidents"))

    def close_all(self):
        with self.db.write() as tx:
            for id in incidents.open_ids(tx):
                incidents.close(tx, id, "Fixed.")

    def listed(self, **options):
        with self.db.read() as tx:
            return alerts.listed(tx, **options)


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


@pytest.mark.parametrize(
    ("labels", "groups", "found"),
    [
        ({"instance": "web01:9182"}, None, "WEB01"),
        ({"instance": "WEB01.corp.example.:9182"}, None, "WEB01"),
        ({"instance": "", "host": "web01"}, None, "WEB01"),
        ({"instance": "exporter:9115", "host": "web01"}, None, "WEB01"),
        ({"instance": "[2001:DB8:0::2]:9182"}, None, "WEB02"),
        ({"instance": "2001:db8::2"}, None, "WEB02"),
        ({"instance": "192.0.2.3:9182"}, None, "WEB03"),
        ({"instance": "192.0.2.4"}, ["blue"], "WEB05"),
        ({"instance": "192.0.2.4"}, None, "no_node: More than one node"),
        ({"instance": "WEB01", "host": "WEB02"}, None, "no_node: More than one node"),
        ({"instance": "web01.elsewhere.example"}, None, "no_node: No node has"),
        ({"instance": "WEB01"}, ["sql"], "no_node: No node in the token's groups"),
        ({"instance": ""}, None, "no_node: The alert has no `instance` or `host`"),
        ({"instance": "SQL01"}, None, "no_playbook: SQL01 is not in the groups of restart"),
        ({"service": ""}, None, "no_playbook: restart cannot use this alert"),
        ({"service": "x" * 501}, None, "no_playbook: restart cannot use this alert"),
    ],
)
def test_an_alert_needs_exactly_one_node(shop, labels, groups, found):
    shop.receive(firing(**labels), groups=groups)
    shop.watch()
    opened = [row.node for row in shop.site.rows("incidents")]
    [shown] = shop.listed()
    if found in NODES:
        assert (opened, shown.standing) == ([found], "incident")
    else:
        assert opened == [] and f"{shown.standing}: {shown.why}".startswith(found)


NAMES_NODE = {"node": "{{ alert.labels.server.split('.')[0] }}"}


@pytest.mark.parametrize(
    "trigger",
    [{"alert": {"name": "ServiceDown"} | NAMES_NODE}, RESTART["trigger"] | NAMES_NODE],
)
def test_a_template_names_the_node_in_place_of_the_labels(shop, trigger):
    shop.site.add(RESTART | {"trigger": trigger})
    shop.restart()
    named, unnamed = shop.receive(firing(server="web03.dmz"), firing(id="b"))
    assert (named.shown.stored.node, unnamed.shown.standing) == ("WEB03", "no_node")


def test_a_repeat_is_taken_once_the_site_has_been_corrected(shop):
    alert = replace(firing(), name="Other")
    assert shop.receive(alert)[0].shown.standing == "no_playbook"
    shop.site.add(RESTART | {"trigger": {"alert": {"name": ["ServiceDown", "Other"]}}})
    shop.restart()
    shop.receive(alert)
    assert (shop.watch(), len(shop.listed())) == (1, 1)


def test_in_any_order_two_faults_make_at_most_two_incidents_and_end_resolved(tmp_path):
    """The second delivery is from the other one of a pair, which noticed the fault later."""
    shop = Shop(tmp_path)
    shop.now += 1000
    sent = [firing(0), firing(15), resolved(0, 60), firing(90), resolved(90, 200)]
    for number, order in enumerate(permutations(sent)):
        own = [replace(x, id=str(number)) for x in order]
        effects = [each.effect for each in shop.receive(*own, *own)]
        assert effects[:5].count("new") <= 2 and "new" not in effects[5:], order
    assert shop.listed(only_firing=True) == [] and shop.watch() == 0


@pytest.mark.parametrize("again", [90, 900])
def test_a_late_resolution_does_not_end_the_next_fault(shop, again):
    shop.now += 1000
    for number, order in enumerate(permutations([firing(0), resolved(0, 60), firing(again)])):
        shop.receive(*(replace(x, id=str(number)) for x in order))
    assert [x.stored.started_at for x in shop.listed(only_firing=True)] == [START + again] * 6


def test_repeats_and_a_twin_open_nothing_after_the_incident_or_a_restart(shop):
    shop.receive(firing())
    assert shop.watch() == 1
    shop.close_all()
    shop.now += 60
    shop.restart()
    assert [x.effect for x in shop.receive(firing(), firing(20))] == ["repeat", "repeat"]
    assert shop.watch() == 1


@pytest.mark.parametrize(("age", "incidents"), [(0, 1), (7200, 0)])
def test_a_replica_of_prometheus_that_restarts_makes_no_new_fault(shop, age, incidents):
    def deliver(**replicas):
        labels = {"alertname": "ServiceDown", "instance": "WEB01", "service": "W3SVC"}
        group = [
            {"status": status, "labels": labels | {"__replica__": name}, "startsAt": START + start}
            for name, (status, start) in replicas.items()
        ]
        shop.receive(*alertmanager.read({"alerts": group}).alerts)
        count = shop.watch()
        shop.close_all()
        return count

    assert deliver(b=("firing", -age)) == incidents
    shop.now += 1800
    assert deliver(a=("firing", 1800), b=("firing", -age)) == incidents
    assert deliver(a=("firing", 1800), b=("resolved", -age)) == incidents
    assert deliver(a=("firing", 1800)) == incidents
    deliver(a=("resolved", 1800))
    assert [x.stored.resolved for x in shop.listed()] == [True]


def test_a_sender_that_never_resolves_can_fire_again(shop):
    for number in (1, 2):
        shop.receive(firing(shop.now - START))
        assert shop.watch() == number
        shop.close_all()
        shop.now += 7200


def test_without_times_an_alert_is_new_after_each_resolution(shop):
    sent = [firing(None), firing(None), resolved(None, None), resolved(None, None), firing(None)]
    assert [x.effect for x in shop.receive(*sent)] == ["new", "repeat", "resolved", "repeat", "new"]


@pytest.mark.parametrize(
    ("source", "after", "effects", "incidents"),
    [
        ("alertmanager", 300, ["late", "late"], 0),
        ("alertmanager", 900, ["new", "repeat"], 1),
        ("zabbix", 900, ["late", "late"], 0),
    ],
)
def test_an_alert_that_resolved_only_because_prometheus_was_cut_off(
    shop, source, after, effects, incidents
):
    fires, ends = (replace(x, source=source) for x in (firing(), resolved(0, 240)))
    shop.receive(fires)
    shop.now += 240
    shop.receive(ends)
    shop.now += after
    assert [x.effect for x in shop.receive(fires, fires)] == effects
    assert shop.watch() == incidents
    shop.receive(replace(ends, resolved_at=shop.now))
    assert shop.listed(only_firing=True) == []


def test_a_repeated_resolution_with_no_start_does_not_end_the_next_fault(shop):
    sent = [firing(None), resolved(None, 5), resolved(None, 5), firing(None), resolved(None, 5)]
    shop.now += 10
    assert [x.effect for x in shop.receive(*sent)] == ["new", "resolved", "repeat", "new", "repeat"]
    assert [x.stored.resolved for x in shop.listed()] == [False, True]


def test_one_teams_token_cannot_resolve_anothers_alert(shop):
    shop.receive(firing(), groups=["web"])
    shop.receive(resolved(0, 5), groups=["sql"])
    assert shop.watch() == 1


@pytest.mark.parametrize(
    ("down_for", "at_start", "after_repeat"), [(60, 1, 1), (1800, 0, 1), (4000, 0, 0)]
)
def test_an_alert_that_was_stored_before_a_crash(shop, down_for, at_start, after_repeat):
    shop.receive(firing())
    shop.now += down_for
    shop.restart()
    assert shop.watch() == at_start
    shop.restart()
    shop.watch()
    told = [x for x in shop.site.notices() if x.startswith("Nothing has been done about 1 alert")]
    assert len(told) == 1 - at_start
    shop.receive(firing())
    assert shop.watch() == after_repeat


def test_an_alert_that_was_stale_or_that_waits_for_another_is_not_called_missed(shop):
    both = {"all": [{"alert": {"name": "Other"}}, {"alert": {"name": "Slow"}}]}
    shop.site.add(RESTART | {"name": "both", "trigger": both})
    shop.restart()
    shop.receive(firing(-7200), replace(firing(id="b"), name="Other"))
    shop.now += 1800
    shop.watch()
    assert shop.site.records("alert.missed") == []


def test_a_storm_is_stored_whole(shop):
    storm = [firing(id=str(number)) for number in range(2 * alerts.AT_ONCE + 1)]
    assert [x.shown.stored.id for x in shop.receive(*storm)] == [x.id for x in storm]
    assert shop.watch() == 1 and {x.standing for x in shop.listed()} == {"incident"}


def test_people_are_told_once_of_a_stale_alert(shop):
    for _ in range(2):
        assert shop.receive(firing(-7200))[0].shown.standing == "stale"
    [notice] = shop.site.notices()
    assert shop.watch() == 0 and notice.startswith("Nothing is done about 1 stale alert on WEB01")


def test_a_node_that_only_alerts_cover_is_not_watched(shop):
    shop.watch()
    assert shop.scheduler.monitors["WEB01"].watched == []


def test_a_grant_shows_only_its_own_alerts(shop):
    shop.receive(firing(), firing(id="b", instance="SQL01"), firing(id="c", instance="none"))

    def ids(**grant):
        return [x.stored.id for x in shop.listed(grant=Grant(**grant))]

    assert (ids(), ids(nodes={"SQL01"}), ids(nodes={"WEB01"})) == (["c", "b", "a"], ["b"], ["a"])
    assert (ids(playbooks={"restart"}), ids(playbooks={"other"})) == (["a"], [])


def test_replay_tries_todays_playbooks_on_the_stored_alerts(shop):
    shop.receive(firing(), firing(id="b", job="twin"), firing(id="c", instance="none"))
    shop.receive(replace(firing(id="d"), name="DiskFull"), firing(-7200, id="e"))
    shop.now += 7200
    shop.receive(firing(7200))
    shop.site.add(RESTART | {"name": "disk", "trigger": {"alert": {"name": "DiskFull"}}})
    ran = shop.site.run("replay", "--history", "--json").json
    assert sorted(x["playbook"] for x in ran["incidents"]) == ["disk", "restart", "restart"]
    assert "1 alert started nothing: No node has the name or address none." in ran["notes"]
    assert "1 alert started nothing: It was stale for restart when it came." in ran["notes"]
    told = shop.site.run("replay", "--history", "--playbook", "restart").out
    assert "service.restart name=W3SVC" in told and "in 0 events and 6 alerts" in told


def test_an_old_alert_is_pruned_unless_its_incident_is_open(shop):
    shop.receive(firing(), firing(id="b", instance="none"))
    shop.watch()
    later = shop.now + 86400
    assert retention.prune_alerts(shop.db, later, later) == 1
    shop.close_all()
    assert retention.prune_alerts(shop.db, later, later) == 1
    assert shop.site.rows("alerts") == shop.site.rows("alert_matches") == []
