"""The playbooks for today's servers, and the actions and probes that they are made of."""

import os
import time
from dataclasses import replace

import pytest

from remediator.config.rules import rule_for
from remediator.detect.detector import Detector
from remediator.detect.verify import Verifier
from remediator.lab.parts.transport import RECOVERY_LOG, DeliveryQueue
from remediator.model.plans import Call, Status
from remediator.model.templates import render
from tests.actions.served import serve

TRANSPORT = "MSExchangeTransport"
MB = 2**20


@pytest.fixture(scope="module")
def modern(tmp_path_factory):
    with serve("2019-dag", tmp_path_factory.mktemp("site"), culture="fi-FI") as served:
        yield served


@pytest.fixture
def on(modern):
    modern.renewed()
    modern.lab.delegates = True
    modern.server = modern.lab["EXCH01"]
    return modern


class Story:
    """A shipped playbook on the lab: its trigger on what the node says, its steps, its verify."""

    def __init__(self, on, name, **given):
        self.on, self.site = on, on.fleet.site
        self.playbook = self.site.playbook(name)
        node = self.site.inventory.node("EXCH01")
        self.context = self.site.context([self.playbook], node, given)
        self.rule = rule_for(self.site, self.playbook, node)
        self.bookmarks = on.fleet.events("EXCH01", self.rule.filters, {}).bookmarks

    def readings(self, probes):
        """Each is read once, and stands for the next quarter of an hour."""
        samples = [self.on.fleet.sample("EXCH01", probe, target="EXCH01") for probe in probes]
        return [replace(x, time=x.time + later) for later in range(0, 900, 30) for x in samples]

    def triggers(self):
        events = self.on.fleet.events("EXCH01", self.rule.filters, self.bookmarks).events
        detector = Detector([self.rule])
        facts = [*events, *self.readings(self.rule.probes)]
        matches = [match for fact in facts for match in detector.feed(fact)]
        self.context |= {"incident": {"key": matches[0].key}} if matches else {}
        return bool(matches)

    def run(self):
        """Why it cannot, or None."""
        for step in self.playbook.steps:
            call = Call(action=step.action, parameters=render(step.with_, self.context))
            plan = self.on.fleet.plan("EXCH01", call)
            if plan.status == "cannot":
                return plan.reason
            if plan.status == "change":
                assert self.on.apply(plan).status == Status.APPLIED
        return None

    def verified(self):
        catalogue = self.site.catalogue
        verifier = Verifier(self.playbook, self.context, catalogue, target="EXCH01", since=0)
        for sample in self.readings(verifier.probes):
            verifier.feed(sample)
        return verifier.holds(sample.time)


def old_file(path, size=MB, days=30):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)
    os.utime(path, (time.time() - days * 86400,) * 2)
    return path


def test_a_crashed_service_is_started(on):
    story = Story(on, "crashed-service")
    on.services.crash("Spooler")
    assert story.triggers()
    assert story.run() is None
    assert story.verified()
    assert on.journal() == [("service manager", "start", "Spooler")]


def test_a_crash_that_windows_recovers_from_is_left_to_it(on):
    story = Story(on, "crashed-service")
    params = ["Print Spooler", "1", "60000", "1", "Restart the service"]
    on.server.log_event("System", "Service Control Manager", 7031, "error", params)
    assert not story.triggers()


def test_a_crash_that_managed_availability_has_in_hand_is_left_to_it(on):
    story = Story(on, "crashed-service")
    on.services.crash(TRANSPORT)
    on.server.transport.recover(TRANSPORT, ago=120)
    assert story.triggers()
    assert "Managed Availability began a recovery action (MSExchangeTransport)" in story.run()
    assert not on.journal()


@pytest.mark.parametrize(
    ("arrange", "reason"),
    [
        (lambda s: s.lab.cluster.nodes.update(EXCH01="paused"), "paused in its cluster"),
        (lambda s: s.transport.components.update(HubTransport="Draining"), "is Draining"),
        (lambda s: s.transport.components.update(ServerWideOffline="Inactive"), "is Inactive"),
        (lambda s: s.transport.recover("EXCH01", action="ForceReboot"), "ForceReboot"),
        (lambda s: setattr(s.events[RECOVERY_LOG], "denied", True), "it is not known whether"),
    ],
)
def test_a_server_in_other_hands_is_left_alone(on, arrange, reason):
    arrange(on.server)
    assert reason in on.refusal("recovery.check", name="Spooler")


def test_an_old_recovery_or_anothers_maintenance_is_no_bar(on):
    on.server.transport.recover(TRANSPORT, ago=660)
    on.server.transport.recover("MSExchangeIS")
    on.lab.cluster.nodes["EXCH02"] = "paused"
    assert on.plan("recovery.check", name=TRANSPORT).status == "nothing_to_do"
    assert on.server.management.sessions == 0


def test_a_pool_that_iis_stopped_is_started(on):
    story = Story(on, "stopped-app-pool")
    on.server.iis.add("Other").state = "Stopped"
    on.server.iis.fail(on.server.iis.add("Bob's shop"))
    assert story.triggers()
    assert not story.verified()
    assert story.run() is None
    assert story.verified()
    assert on.journal() == [("iis", "start", "Bob's shop")]


def test_pools_that_cannot_be_started(on):
    assert "does not have IIS 7" in on.refusal("iis.pool_start", name="Shop")
    pool = on.server.iis.add("Shop")
    assert on.plan("iis.pool_start", name="shop").status == "nothing_to_do"
    assert "does not exist" in on.refusal("iis.pool_start", name="Blog")
    assert "cannot be the name" in on.refusal("iis.pool_start", name="*")
    pool.state = "Stopping"
    assert "is Stopping" in on.refusal("iis.pool_start", name="Shop")
    pool.state, pool.keeps_failing = "Stopped", True
    assert "told to start, and is Stopped" in on.fail("iis.pool_start", name="Shop")


def test_free_space(on):
    on.server.disks.mounted[r"C:\Databases\DB1"] = (200 * 2**30, 5 * 2**30)
    sample = on.sample("disk.free_percent")
    assert (sample.value, sample.detail) == (60, "C: has 60.0 of 100.0 GB free")
    assert on.sample("disk.free_percent", drive="c").value == 60
    assert on.sample("disk.free_percent", drive=r"C:\Databases\DB1").value == 2.5
    assert on.sample("disk.free_percent", drive="Q:").value is None


@pytest.mark.parametrize("name", ["filling-disk", "transport-disk-pressure"])
def test_a_full_disk_is_cleaned(on, name):
    disks = on.server.disks
    disks.size, disks.used = 100 * MB, 50 * MB
    story = Story(on, name, folders=[str(disks.folder)])
    assert not story.triggers()
    log = old_file(disks.folder / "W3SVC1" / "u_ex240101.log", 45 * MB)
    assert story.triggers()
    assert "No folder is named" in Story(on, name).run()
    assert story.run() is None
    assert story.verified()
    assert not log.exists()


def test_only_old_files_of_the_names_given_go_and_never_a_databases(on, tmp_path):
    root = on.server.disks.folder / "logs [1]"
    gone = [old_file(root / "20240101.log", 1000), old_file(root / "deep" / "er" / "app.LOG", 1000)]
    kept = [
        old_file(root / "new.log", 1, days=13),
        old_file(root / "notes.txt"),
        old_file(root / "app.log1"),
        old_file(root / "exchange" / "E0000001A2F.log", 1),
        old_file(root / "exchange" / "beside.log"),
        old_file(root / "queue" / "mail.que"),
        old_file(root / "queue" / "beside.log"),
        old_file(root / "other" / "j500002A.log"),
        old_file(root / "sql" / "sales_log.ldf"),
        old_file(root / "sql" / "beside.log"),
        old_file(tmp_path / "outside.log"),
    ]
    (root / "link").symlink_to(tmp_path)
    plan = on.plan("disk.clean", folders=[str(root)], older_than="14d")
    assert plan.risk == "medium"
    assert plan.changes[0].startswith("Delete for good 2 files (0.0 MB) named *.log")
    assert sum("belongs to a database" in note for note in plan.notes) == 4
    assert all(path.exists() for path in gone)
    assert on.apply(plan).summary == "Deleted 2 files (0.0 MB)."
    assert [path for path in gone + kept if path.exists()] == kept


def test_a_file_that_was_not_approved_is_not_deleted(on):
    folder = on.server.disks.folder
    first = old_file(folder / "a.log")
    plan = on.plan("disk.clean", folders=[str(folder)], older_than="14d")
    old_file(folder / "b.log")
    assert on.apply(plan).status == Status.STALE
    assert first.exists()


def test_folders_and_ages_that_are_refused(on):
    folder = str(on.server.disks.folder)
    for given, age, reason in [
        (on.server.disks.folder.anchor, "36500d", "whole disk"),
        ("logs", "14d", "full path"),
        (f"{folder}*", "14d", "full path"),
        (f"{folder}{os.sep}..", "14d", "in full"),
        (folder, "1h", "younger than a day"),
    ]:
        assert reason in on.refusal("disk.clean", folders=[given], older_than=age)


def test_memory_pressure_restarts_transport_and_disk_pressure_does_not(on):
    story = Story(on, "transport-memory-pressure")
    on.server.disks.used = on.server.disks.size
    assert not story.triggers()
    on.server.transport.memory_percent = 73
    assert story.triggers()
    assert story.run() is None
    assert story.verified()
    assert [verb for _, verb, name in on.journal() if name == TRANSPORT] == ["stop", "start"]


def test_a_stuck_queue_is_retried_and_no_other(on):
    story = Story(on, "stuck-transport-queue")
    on.server.transport.queues += [
        DeliveryQueue("partner.example", 900, delivery_type="DnsConnectorDelivery"),
        DeliveryQueue("exch02", 900, delivery_type="ShadowRedundancy"),
        DeliveryQueue("held", 900, "Suspended"),
    ]
    assert not story.triggers()
    on.server.transport.queues.append(DeliveryQueue("relay", 80))
    assert story.triggers()
    assert story.run() is None
    assert story.verified()
    assert on.journal() == [("exchange", "retry", "relay")]


def test_a_queue_whose_next_hop_is_down_is_not_verified(on):
    story = Story(on, "stuck-transport-queue")
    on.server.transport.queues.append(DeliveryQueue("relay", 80, next_hop_up=False))
    assert story.run() is None
    assert not story.verified()
    assert on.sample("queue.stuck").detail == "most wait for relay: 451 4.4.0 Connection refused"


@pytest.mark.parametrize("name", ["stuck-transport-queue", "transport-memory-pressure"])
def test_transport_in_maintenance_opens_no_incident_and_is_not_changed(on, name):
    transport = on.server.transport
    transport.queues.append(DeliveryQueue("relay", 80))
    transport.memory_percent = 80
    transport.components["HubTransport"] = "Draining"
    story = Story(on, name)
    assert not story.triggers()
    assert "in maintenance" in story.run()
    assert not on.journal()
