"""The routes that take alerts, and the three ways to see them."""

import socket
import time

import jsonschema
import pytest

from remediator.web.alert_forms.common import LARGEST_DELIVERY, MOST_ALERTS
from remediator.web.middleware import ALERT_PATHS
from tests.harness import PATIENCE
from tests.web.console import HOSTILE, Html

PLAIN, ALERTMANAGER, ZABBIX = ALERT_PATHS


def down(host="WEB01", service="Spooler", **fields):
    return {"name": "ServiceDown", "host": host, "labels": {"service": service}} | fields


def from_grafana(*alerts, **fields):
    """Each alert is given by its labels. The other fields are those in Grafana's manual."""
    each = {
        "status": "firing",
        "annotations": {"summary": "Notification test"},
        "startsAt": time.strftime("%Y-%m-%dT%H:%M:%S.157076123Z", time.gmtime()),
        "endsAt": "0001-01-01T00:00:00Z",
        "fingerprint": "57c6d9296de2ad39",
        "values": None,
        "valueString": "[ metric='foo' labels={instance=bar} value=10 ]",
    } | dict.fromkeys(["generatorURL", "silenceURL", "dashboardURL", "panelURL"], "")
    whole = {"receiver": "test", "status": "firing", "orgId": 1, "version": "1"}
    whole |= {"truncatedAlerts": 0, "title": "[FIRING:1]", "state": "alerting", "message": "..."}
    return whole | {"alerts": [each | {"labels": labels} for labels in alerts]} | fields


SERVICE_DOWN = {
    "alertname": "ServiceDown",
    "instance": "web01.example.org:9182",
    "service": "W3SVC",
}
EXAMPLES = {
    PLAIN: down(),
    ALERTMANAGER: from_grafana(SERVICE_DOWN),
    ZABBIX: {"event_id": "7", "event_name": "Down", "event_value": 1, "host": "WEB01"},
}


@pytest.mark.parametrize("path", ALERT_PATHS)
def test_only_a_token_for_alerts_sends_them_and_it_cannot_read_them(site, path):
    sender = site.sender()
    others = {401: site.client(Authorization="Bearer wrong"), 403: site.with_token()}
    for status, client in (*others.items(), (401, site.signed_in("boss"))):
        assert client.post(path, json=EXAMPLES[path]).status_code == status
    assert site.alerts() == []
    sent = sender.post(path, json=EXAMPLES[path])
    assert sent.json()["stored"] == len(site.alerts()) == 1
    assert "WEB01" not in sent.text and "service-down" not in sent.text
    assert (sender.get(PLAIN).status_code, sender.get("/alerts").status_code) == (403, 401)


def test_a_large_body_is_not_awaited_before_the_token_is_checked(site):
    with socket.create_connection(site.site.settings.web.address, PATIENCE) as connection:
        head = f"POST {PLAIN} HTTP/1.1\r\nHost: x\r\nContent-Length: {LARGEST_DELIVERY}\r\n\r\n"
        connection.sendall(head.encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 401")


def test_grafanas_test_and_no_data_alerts_are_shown_and_start_nothing(site):
    no_data = SERVICE_DOWN | {"alertname": "DatasourceNoData", "rulename": "ServiceDown"}
    body = from_grafana({"alertname": "TestAlert", "instance": "Grafana"}, no_data, SERVICE_DOWN)
    sender = site.sender()
    assert sender.post(ALERTMANAGER, json=body).status_code == 200
    assert [(x["name"], x["node"], x["playbooks"]) for x in site.alerts()] == [
        ("TestAlert", None, []),
        ("DatasourceNoData", "WEB01", []),
        ("ServiceDown", "WEB01", ["service-down"]),
    ]


def test_one_bad_alert_does_not_lose_its_group_and_people_are_told_once(site):
    sender = site.sender()
    body = from_grafana({"alertname": "A"}, {"alertname": "x" * 3000}, {"alertname": "B"})
    body["alerts"].append(None)
    for _ in range(2):
        sent = sender.post(ALERTMANAGER, json=body)
        assert (sent.status_code, sent.json()["stored"]) == (200, 2)
    assert [x.partition(":")[0] for x in sent.json()["refused"]] == ["Alert 2", "Alert 4"]
    assert [x["name"] for x in site.alerts()] == ["A", "B"]
    [loss] = site.losses(sender.name)
    assert "2 alerts in a request could not be read. Alert 2: `labels.alertname`" in loss
    assert sum(f"from {sender.name} were not stored" in x for x in site.notices()) == 1


@pytest.mark.parametrize(
    ("path", "body", "status", "why"),
    [
        (PLAIN, b"", 422, "it is empty"),
        (PLAIN, b"{'name': 'x'}", 422, "not JSON from line 1, column 2"),
        (PLAIN, '{"name": "München"}'.encode("latin-1"), 422, "not UTF-8"),
        (PLAIN, b"[" * 100_000, 422, "nested"),
        (PLAIN, b'"down"', 422, "it should be a JSON object"),
        (PLAIN, b'{"host": "WEB01"}', 422, "`name` is missing"),
        (PLAIN, b'{"alerts": []}', 422, "/api/v1/alerts/alertmanager"),
        (PLAIN, b"[" + b"{}," * MOST_ALERTS + b"{}]", 422, "10,000 alerts at most"),
        (ALERTMANAGER, b'{"ruleName": "x", "evalMatches": []}', 422, "`alerts` is missing"),
        (ALERTMANAGER, b" " * (LARGEST_DELIVERY + 1), 413, "bytes at most"),
        (ZABBIX, b'{"event_id": "1", "event_name": "x"}', 422, "`event_value` is missing"),
    ],
    ids=lambda x: str(x)[:30],
)
def test_a_request_that_can_never_succeed_is_refused_and_reported(site, path, body, status, why):
    sender = site.sender()
    sent = sender.post(path, data=body)
    assert sent.status_code == status and why in sent.json()["detail"]
    assert why in site.losses(sender.name)[0] and site.alerts() == []


def test_a_body_of_no_stated_length_has_the_same_limit(site):
    pieces = (b" " * 2**20 for _ in range(LARGEST_DELIVERY // 2**20 + 1))
    assert site.sender().post(PLAIN, data=pieces).status_code == 413


@pytest.mark.parametrize("path", ALERT_PATHS)
def test_nothing_is_acknowledged_while_the_database_fails(site, path):
    sender = site.sender()
    with site.unwritable():
        assert sender.post(path, json=EXAMPLES[path]).status_code == 503


def test_what_became_of_each_alert_is_the_same_in_the_command_the_api_and_the_console(site):
    cases = [
        (down("NOWHERE"), "no_node", "No node has the name or address NOWHERE"),
        (down("127.0.0.9:9182"), "no_node", "TWIN1, TWIN2"),
        (down(name="DiskFull"), "no_playbook", "DiskFull"),
        (down(service="Old", started_at=time.time() - 86400), "stale", "too long ago"),
        (down(service="Over", status="resolved"), "resolved_first", "resolved before"),
        (down(), "waiting", "service-down"),
    ]
    assert site.run("alerts").out == "No alerts.\n"
    site.sender().post(PLAIN, json=[alert for alert, *_ in cases])
    stored, printed = site.alerts(), " ".join(site.run("alerts").out.split())
    page = Html(site.signed_in("boss").get("/alerts").text).text
    for alert, (_, standing, why) in zip(stored, cases, strict=True):
        assert alert["standing"] == standing and why in alert["why"]
        assert why in printed and why in page
    tool = site.with_token()

    def pages(**query):
        page = tool.get(PLAIN, params={"limit": 2, **query}).json()
        return page["items"] + (pages(**query | {"before": page["next"]}) if page["next"] else [])

    assert pages() == stored[::-1]
    assert pages(firing=True) == site.run("alerts", "--firing", "--json").json
    assert len(pages(firing=True)) == 5
    assert "older alerts" in site.run("alerts", "--limit", 5).out


def test_a_person_sees_only_the_alerts_of_their_own_nodes_and_playbooks(site):
    site.sender().post(PLAIN, json=[down("WEB01"), down("SQL01"), down("NOWHERE")])
    for person, nodes in {
        "boss": [None, "SQL01", "WEB01"],
        "dba": ["SQL01"],
        "mailman": [],
    }.items():
        listed = site.with_token("--operator", person).get(PLAIN).json()["items"]
        assert [alert["node"] for alert in listed] == nodes
        page = site.signed_in(person).get("/alerts").text
        assert [name in page for name in ("SQL01", "WEB01")] == [
            name in nodes for name in ("SQL01", "WEB01")
        ]


def test_a_token_for_one_group_starts_nothing_in_another(site):
    sent = site.sender("--group", "sql").post(PLAIN, json=[down("WEB01"), down("SQL01")])
    assert [alert["standing"] for alert in sent.json()["alerts"]] == ["no_node", "waiting"]


def test_an_alerts_text_stays_text(site):
    odd = f"{HOSTILE} \0 \ud800 \x1b[2J [bold] {{{{ 7*7 }}}}"
    sender = site.sender()
    assert sender.post(PLAIN, json={"name": odd, "host": odd, "labels": {odd: odd}}).ok
    clean = f"{HOSTILE} \ufffd \ufffd \ufffd[2J [bold] {{{{ 7*7 }}}}"
    [alert] = site.alerts()
    assert (alert["name"], alert["labels"]) == (clean, {"host": clean, clean: clean})
    assert "[bold]" in site.run("alerts").out
    page = Html(site.signed_in("boss").get("/alerts").text)
    assert clean in page.text and not page.find("img", src="x")


@pytest.mark.parametrize("path", ALERT_PATHS)
def test_the_openapi_describes_what_is_sent_and_answered(site, path):
    tool = site.with_token()
    spec = tool.get("/api/v1/openapi.json").json()
    for schema in spec["components"]["schemas"].values():
        schema["additionalProperties"] = False

    def fits(document, part):
        schema = spec | part["content"]["application/json"]["schema"]
        return jsonschema.Draft202012Validator(schema).is_valid(document)

    post = spec["paths"][path]["post"]
    assert post["security"] and fits(EXAMPLES[path], post["requestBody"])
    assert not fits({"alerts": [{}]}, post["requestBody"])
    assert fits(site.sender().post(path, json=EXAMPLES[path]).json(), post["responses"]["200"])
    assert fits(tool.get(PLAIN).json(), spec["paths"][PLAIN]["get"]["responses"]["200"])
