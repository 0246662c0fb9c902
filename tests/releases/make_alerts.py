"""Keeps a state with an alert and its page: python -m tests.releases.make_alerts

It also has a ticket, an escalation, tokens, a run from the API, and an import's last good list.
"""

import json
import shutil
import socket
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import requests

from remediator import __version__
from remediator.lab.world import Lab
from remediator.web.server import serving
from tests.harness import TestSite, free_port, until
from tests.pagerduty import PagerDuty
from tests.releases.make import CENTURY, keep
from tests.servicenow import ServiceNow

SERVICE_DOWN = f"""
name: service-down
groups: [print]
trigger: {{alert: {{name: ServiceDown}}, within: {CENTURY}}}
per: "{{{{ alert.labels.service }}}}"
steps:
  - {{action: service.start, with: {{name: "{{{{ alert.labels.service }}}}"}}}}
verify: {{alert_resolved: true}}
"""
ON_REQUEST = """
name: on-request
vars: {service: Spooler}
inputs: [service]
steps:
  - {action: service.restart, with: {name: "{{ service }}"}}
"""
ALERT = {"name": "ServiceDown", "host": "WEB01", "labels": {"service": "Spooler"}}
REQUEST = {"playbook": "on-request", "node": "WEB02", "vars": {"service": "W3SVC"}}
SETTINGS = {
    "policy": {
        "mode": "act",
        "unattended": "none",
        "approval_timeout": CENTURY,
        "escalate": [{"after": "1s", "to": ["pager"]}],
    },
    "retention": {"runs": CENTURY, "events": CENTURY, "notices": CENTURY},
    "approvers": {"desk": {"may": ["view", "run", "approve"]}},
}
PAGER = {"name": "pager", "url": PagerDuty.route}


def site_for(lab, folder, **settings):
    """Only the import puts WEB01 into the playbook's group."""
    nodes = {name: lab.inventory()["nodes"][name] for name in ("WEB01", "WEB02")}
    for node in nodes.values():
        del node["receipt_dir"], node["groups"]
    imports = [{"csv": "servers.csv", "columns": {"groups": "Role"}, "act": True}]
    settings["web"] = {"listen": f"127.0.0.1:{free_port()}"}
    return TestSite(folder, {"import": imports, "nodes": nodes}, **settings)


@contextmanager
def api_of(site, tokens):
    """Runs the daemon, and yields a function that posts to its API with the named token."""

    def post(token, path, body):
        headers = {"Authorization": f"Bearer {tokens[token]}", "Idempotency-Key": "once"}
        url = f"http://{site.settings['web']['listen']}/api/v1/{path}"
        answer = requests.post(url, json=body, headers=headers, timeout=60)
        answer.raise_for_status()
        return answer.json()

    with site.daemon() as daemon, serving(daemon.controller):
        yield post


def make(folder, kept):
    with (
        patch.object(socket, "gethostname", lambda: "controller"),
        Lab("web") as lab,
        PagerDuty() as pager,
        ServiceNow() as snow,
    ):
        site = site_for(lab, folder, notify=[PAGER, snow.route()], **SETTINGS)
        site.write("inventory/servers.csv", "Name,Role\nWEB01,print\n")
        site.add(SERVICE_DOWN)
        site.add(ON_REQUEST)
        lab["WEB01"].services["Spooler"].become("Stopped")
        tokens = {
            "sender": site.run("token", "sender", "--alerts", "--group", "print").out.strip(),
            "desk": site.run("token", "desk", "--operator", "desk").out.strip(),
        }
        with api_of(site, tokens) as post:
            post("sender", "alerts", ALERT)
            post("desk", "runs", REQUEST)
            until(lambda: len(pager.alerts) == 2 and site.records("ticket.opened"))
    kept.mkdir(parents=True)
    # The next stand-in for ServiceNow has another address, and so would be another instance.
    site.set(notify=[PAGER])
    keep(site, kept)
    for saved in (folder / "state").glob("import-*.json"):
        shutil.copy(saved, kept / "state")
    outside = {"tokens": tokens, "pages": [alert.key for alert in pager.alerts]}
    kept.with_name("outside.json").write_text(json.dumps(outside, indent=2) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch), Path(__file__).with_name(f"{__version__}-alerts") / "site")
