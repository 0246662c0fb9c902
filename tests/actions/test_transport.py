"""Transport and maintenance on Exchange 2013 and later: playbooks, actions and probes."""

from pathlib import Path

import pytest
import yaml

from remediator.config.load import load_site
from remediator.lab.parts.services import Service
from remediator.lab.parts.transport import RECOVERY_LOG, DeliveryQueue
from tests.actions.served import serve
from tests.actions.story import Story

pytestmark = pytest.mark.slow

TRANSPORT = "MSExchangeTransport"
ENDPOINT_POOL = "MSExchangePowerShellAppPool"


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
        (lambda s: setattr(s.registry, "denied", True), "it is not known whether"),
        (lambda s: s.transport.requests.clear(), "it is not known whether"),
        (
            lambda s: s.transport.requests.update(HealthAPI={"HubTransport": "Inactive"}),
            "Managed Availability has taken",
        ),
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


def test_the_check_does_not_need_the_iis_that_is_to_be_repaired(on):
    for name in ("EXCH01", "EXCH02"):
        on.lab[name].iis.add(ENDPOINT_POOL).state = "Stopped"
    assert on.plan("recovery.check", name=ENDPOINT_POOL).status == "nothing_to_do"
    on.server.transport.components["ServerWideOffline"] = "Inactive"
    assert "is in maintenance" in on.refusal("recovery.check", name=ENDPOINT_POOL)


def test_another_member_is_asked_about_this_one_while_its_iis_is_down(on):
    on.server.transport.queues.append(DeliveryQueue("relay", 80))
    on.server.iis.add(ENDPOINT_POOL).state = "Stopped"
    assert on.sample("queue.stuck").value == 80
    on.lab["EXCH02"].iis.add(ENDPOINT_POOL).state = "Stopped"
    sample = on.sample("queue.stuck")
    assert sample.value is None
    assert "Cannot open http://EXCH01.lab.example/PowerShell/" in sample.detail
    assert on.server.management.sessions == 0


def test_a_failed_update_is_not_maintenance_and_a_person_is_told(on):
    story = Story(on, "exchange-left-offline")
    assert not story.triggers()
    on.server.transport.fail_update()
    assert story.triggers()
    reason = story.run()
    assert "-Component ServerWideOffline -State Active -Requester Functional" in reason
    assert "maintenance" not in reason

    on.server.transport.queues.append(DeliveryQueue("relay", 80))
    sample = on.sample("queue.stuck")
    assert sample.value == 80
    assert "update" in sample.detail
    assert not on.journal()


@pytest.mark.parametrize(
    ("program", "requester", "reading", "reason"),
    [
        ("ExSetupUI.exe", "Functional", None, "being updated"),
        ("msiexec.exe", "HealthAPI", None, "being updated"),
        ("other.exe", "HealthAPI", 1, "seems to have failed"),
        ("msiexec.exe", "Maintenance", 0, "in maintenance"),
    ],
)
def test_an_updates_hold_beside_an_installer_or_another_hold(
    on, program, requester, reading, reason
):
    on.server.transport.fail_update()
    on.services.add(Service("Setup", "Setup", program))
    on.server.transport.requests.setdefault(requester, {})["ServerWideOffline"] = "Inactive"
    assert on.sample("exchange.left_offline").value == reading
    assert reason in on.refusal("recovery.check")


@pytest.mark.parametrize("name", ["Submission", "Unreachable"])
def test_mail_that_has_no_next_hop_yet_is_stuck_too_but_is_not_retried(on, name):
    story = Story(on, "stuck-transport-queue")
    queue = getattr(on.server.transport, name.lower())
    on.server.transport.poison.messages = 900
    queue.messages, queue.status = 80, "Suspended"
    assert not story.triggers()
    queue.status = "Ready"
    assert story.triggers()
    assert f"the {name} queue" in on.sample("queue.stuck").detail
    assert f"the {name} queue" in on.plan("queue.retry").reason
    on.server.transport.queues.append(DeliveryQueue("relay", 5))
    assert story.run() is None
    assert on.journal() == [("exchange", "retry", "relay")]
    assert not story.verified()


def test_the_memory_of_other_programs_is_no_back_pressure(on):
    on.server.transport.system_memory_percent = 95
    assert on.sample("transport.pressure").value == 0
    on.server.transport.memory_percent = 73
    assert on.sample("transport.pressure").value == 1


def test_the_example_inventory_gives_exchange_servers_their_second_hop(tmp_path):
    example = Path(__file__).parents[2] / "inventory" / "example.yaml"
    (tmp_path / "remediator.yaml").write_text(yaml.safe_dump({"inventory": str(example)}))
    nodes = load_site(tmp_path / "remediator.yaml").inventory.nodes.values()
    servers = [node for node in nodes if {"exchange", "transport"} & set(node.groups)]
    assert [node.name for node in servers if node.second_hop or node.via] == [
        "EXCH01",
        "EXCH02",
        "EXCH55",
        "MBX01",
        "MBX02",
    ]


def test_a_recovery_log_that_is_cleared_under_the_check_is_not_taken_for_empty(on):
    events = on.server.events
    on.server.transport.recover(TRANSPORT)
    events.meanwhile = lambda step, _: step == "next" and events[RECOVERY_LOG].clear()
    assert "it is not known whether" in on.refusal("recovery.check", name=TRANSPORT)
    assert not events.queries
