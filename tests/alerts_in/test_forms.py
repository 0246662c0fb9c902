"""What is read from each sender's JSON."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from remediator.model.alerts import Alert
from remediator.web.alert_forms import alertmanager, common, plain, zabbix

TEN_PM = 1896127200.0
"""2030-01-31T22:00:00Z"""
UNSET = "0001-01-01T00:00:00Z"


def from_alertmanager(**fields):
    alert = {"status": "firing", "labels": {"alertname": "ServiceDown"}} | fields
    [read] = alertmanager.read({"version": "4", "status": "firing", "alerts": [alert]}).alerts
    return read


def from_plain(**fields):
    [read] = plain.read({"name": "ServiceDown"} | fields).alerts
    return read


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("2030-01-31T22:00:00Z", TEN_PM),
        ("2030-01-31T23:00:00.250000999+01:00", TEN_PM + 0.25),
        (UNSET, None),
        ("0001-01-01T00:53:00+00:53", None),
        (None, None),
    ],
)
def test_it_reads_times_as_go_writes_them(text, time):
    assert from_alertmanager(startsAt=text, endsAt=UNSET).started_at == time


def test_an_alerts_own_status_counts_and_a_firing_one_has_no_end():
    ends = {"endsAt": "2030-01-31T22:00:00Z"}
    firing, resolved = from_alertmanager(**ends), from_alertmanager(status="resolved", **ends)
    assert (firing.resolved, firing.resolved_at) == (False, None)
    assert (resolved.resolved, resolved.resolved_at, resolved.id) == (True, TEN_PM, firing.id)


def test_grafanas_reason_for_a_resolution_without_a_recovery_is_kept():
    def because(status, **annotations):
        return from_alertmanager(status=status, annotations=annotations).resolved_because

    assert because("resolved", grafana_state_reason="Paused") == "its rule was paused in Grafana"
    assert "NoData, KeepLast" in because("resolved", grafana_state_reason="NoData, KeepLast")
    assert because("resolved") == because("firing", grafana_state_reason="NoData") == ""


def test_replicas_of_prometheus_give_one_id_and_other_labels_do_not():
    def id_with(**labels):
        labels = {"alertname": "ServiceDown", **labels}
        return from_alertmanager(labels=labels, fingerprint=str(labels)).id

    assert id_with(prometheus_replica="a") == id_with(prometheus_replica="b") == id_with()
    assert id_with(a="1", b="2") == id_with(b="2", a="1")
    assert len({id_with(replica="SQL01"), id_with(replica="SQL02"), id_with()}) == 3


@pytest.mark.parametrize(
    "spelling",
    [
        {"name": "ServiceDown", "host": "WEB01", "labels": {"port": "80", "up": "false"}},
        {"Name": " ServiceDown", "HOST": "WEB01", "Labels": {"port": 80, "up": False, "x": None}},
        [{"name": "ServiceDown", "labels": {"host": "WEB01", "port": 80, "up": False}}],
        {"name": "ServiceDown", "host": "WEB01", "labels": {"port": 80, "up": False}}
        | {"status": "Firing", "id": None, "started_at": "", "annotations": None},
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_plain_form_reads_the_same_however_a_script_writes_it(spelling, encoding):
    [alert] = plain.read(common.parse(json.dumps(spelling, indent=2).encode(encoding))).alerts
    labels = {"host": "WEB01", "port": "80", "up": "false"}
    assert alert == Alert("plain", from_plain(labels=labels).id, "ServiceDown", None, labels=labels)


@pytest.mark.parametrize(
    "time", [TEN_PM, "1896127200", 1896127200000, "2030-01-31T17:00:00.0000000-05:00"]
)
def test_a_plain_time_may_be_unix_time_or_what_powershell_writes(time):
    assert from_plain(started_at=time).started_at == TEN_PM


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"state": "resolved"}, "there is no key `state`; did you mean `status`?"),
        ({"service": "Spooler"}, "put your own keys under `labels`."),
        ({"status": "ok"}, "`status`: it should be 'firing' or 'resolved'."),
        ({"resolved_at": TEN_PM}, "its `status` must be `resolved`."),
        ({"name": " "}, "`name`: it is empty."),
        ({"NAME": "Other"}, "two keys differ only in case."),
        ({"host": "A", "labels": {"host": "B"}}, "`host` and the label `host` differ."),
        ({"started_at": "2030-01-31 22:00"}, "give a time with its zone"),
        ({"started_at": "9999-12-31T23:59:59-10:00"}, "give a time with its zone"),
        ({"labels": {"a": ["b"]}}, "`labels.a`: it should be a valid string."),
        ({"labels": {"a": "x" * 2049}}, "it has more than 2,048 characters."),
        ({"labels": {str(n): "" for n in range(101)}}, "there are more than 100."),
    ],
)
def test_a_plain_alert_that_could_be_misread_is_refused_with_the_cause(fields, why):
    delivery = plain.read({"name": "ServiceDown"} | fields)
    assert not delivery.alerts and why in delivery.refused[0]


def test_long_annotations_are_cut_and_do_not_change_the_id():
    many = {str(n): "x" * 5000 for n in range(200)}
    alert = from_plain(annotations=many)
    assert [len(text) for text in alert.annotations.values()] == [2048] * 100
    assert alert.id == from_plain().id


KEYS = [*plain.PlainAlert.model_fields, *zabbix.ZabbixProblem.model_fields, "startsAt", "endsAt"]
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda x: st.lists(x, max_size=2) | st.dictionaries(st.text(max_size=3), x, max_size=2),
    max_leaves=4,
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.sampled_from(KEYS), ANY_JSON)
def test_any_value_of_any_key_gives_an_alert_or_a_reason(key, value):
    problem = {"event_id": "1", "event_name": "a", "event_value": 1}
    for delivery in (
        plain.read({"name": "a", key: value}),
        zabbix.read(problem | {key: value}),
        alertmanager.read({"alerts": [{"status": "resolved", "labels": {}, key: value}]}),
    ):
        assert len(delivery.alerts) + len(delivery.refused) == 1
