"""One fault, from a shop's own inventory, monitoring and vault to its pager and tickets.

Ansible, Alertmanager, Vault and PowerShell are real. PagerDuty and ServiceNow are stand-ins.
"""

import pytest
import requests

from remediator.lab.world import Lab
from remediator.web.server import serving
from tests.alertmanager import alertmanager_pair, firing
from tests.approvals.conftest import no_proxy  # noqa: F401
from tests.harness import TestSite, free_port, until
from tests.pagerduty import PagerDuty
from tests.servicenow import ServiceNow
from tests.vault import vault_server

pytestmark = pytest.mark.system

HOSTS = """
[frontend]
WEB01 ansible_port={WEB01}
WEB02 ansible_port={WEB02}

[windows:children]
frontend

[windows:vars]
ansible_host=127.0.0.1
ansible_connection=psrp
ansible_psrp_protocol=http
ansible_psrp_auth=ntlm
ansible_user={user}

[linux]
proxy01 ansible_connection=ssh
"""
INVENTORY = """
import:
  - {ansible: hosts.ini, act: true}
defaults:
  password: ${corp:secret/windows#password}
"""
PLAYBOOK = """
name: service-down
groups: [windows]
trigger: {alert: {name: ServiceDown, labels: {severity: critical}}}
per: "{{ alert.labels.service }}"
steps:
  - {action: service.start, with: {name: "{{ alert.labels.service }}"}}
verify:
  all:
    - {alert_resolved: true}
    - {probe: service.running, with: {name: "{{ alert.labels.service }}"}, above: 0, every: 300ms}
  timeout: 10m
"""


@pytest.fixture
def lab(pwsh):
    with Lab("web") as lab:
        yield lab


@pytest.fixture
def pager():
    with PagerDuty() as pager:
        yield pager


@pytest.fixture
def snow():
    with ServiceNow() as snow:
        yield snow


@pytest.fixture
def site(lab, pager, snow, tmp_path):
    endpoint = lab["WEB02"].endpoint
    with vault_server() as vault:
        vault.put("windows", password=endpoint.password)
        site = TestSite(
            tmp_path,
            INVENTORY,
            PLAYBOOK,
            secrets={"corp": vault.store()},
            policy={"mode": "act", "unattended": "none"},
            web={"listen": f"127.0.0.1:{free_port()}"},
            approvers={"on-call": {"groups": ["frontend"], "may": ["view", "approve"]}},
            notify=[{"url": pager.route, "severity": "critical"}, snow.route()],
        )
        ports = {name: server.endpoint.port for name, server in lab.servers.items()}
        site.write("inventory/hosts.ini", HOSTS.format(user=endpoint.username, **ports))
        yield site


def test_an_alert_leads_to_a_verified_fix_with_one_page_and_one_ticket(site, lab, pager, snow):
    nodes = site.run("inventory", "--json").json["nodes"]
    assert [node["name"] for node in nodes] == ["WEB01", "WEB02"]
    sender = site.run("token", "alertmanager", "--alerts").out.strip()
    phone = site.run("token", "phone", "--approver", "on-call").out.strip()
    base = f"http://{site.settings['web']['listen']}"
    spooler = lab["WEB02"].services["Spooler"]
    spooler.become("Stopped")

    with (
        site.daemon() as daemon,
        serving(daemon.controller),
        alertmanager_pair(base, sender) as pair,
    ):
        labels = {"instance": "web02:9182", "service": "Spooler", "severity": "critical"}
        alert = firing("ServiceDown", **labels)
        for member in pair:
            member.send(alert)
        approval = site.pending()
        until(lambda: pager.statuses == ["triggered"] and snow.tickets)
        assert (approval.node, lab.journal) == ("WEB02", [])

        requests.post(
            f"{base}/api/v1/approvals/{approval.id}/answer",
            json={"choice": "approve"},
            headers={"Authorization": f"Bearer {phone}"},
            timeout=60,
        ).raise_for_status()
        site.record("verify.began")
        for member in pair:
            member.resolve(alert)
        assert site.outcome() == "resolved"
        until(lambda: pager.statuses == ["resolved"] and snow.tickets[0]["state"] == "6")
        with requests.Session() as browser:
            browser.post(site.run("login", "on-call").out.strip(), timeout=60)
            console = browser.get(f"{base}/incidents/{approval.incident}", timeout=60).text

    assert [(change.node, change.verb) for change in lab.journal] == [("WEB02", "start")]
    assert site.record("run.ended")["detail"].get("measured", True)
    [incident], [page], [ticket] = site.rows("incidents"), pager.alerts, snow.tickets
    assert incident.closed_at and "WEB02" in page.summary
    assert "Start" in ticket["close_notes"] and "Spooler" in ticket["close_notes"]
    assert any("approved by on-call" in note for note in ticket["notes"])
    assert "The alert ServiceDown has fired." in console
    assert f'{ticket["sys_id"]}" rel="noreferrer">{ticket["number"]}</a>' in console
    assert ticket["number"] in site.run("show", incident.id).out
    assert site.run("audit", "verify").code == 0

    password = lab["WEB02"].endpoint.password
    files = [file.read_bytes() for file in site.folder.rglob("*") if file.is_file()]
    assert not any(password.encode() in content for content in files)
    assert password not in str([pager.events, snow.tickets])
