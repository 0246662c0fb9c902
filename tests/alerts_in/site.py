"""A site that serves the routes for alerts, and has a playbook that takes some."""

from contextlib import contextmanager
from unittest.mock import patch

from sqlalchemy.exc import OperationalError

from remediator.config.load import load_site
from tests.web.console import Console

NODES = {
    "WEB01": {"address": "web01.example.org", "groups": ["web"]},
    "SQL01": {"address": "sql01.example.org", "groups": ["sql"]},
    "TWIN1": {"address": "127.0.0.9", "groups": ["web", "queues"]},
    "TWIN2": {"address": "127.0.0.9", "port": 15986, "groups": ["web"]},
}
PLAYBOOK = {
    "name": "service-down",
    "summary": "A service has stopped.",
    "groups": ["web", "sql"],
    "trigger": {"alert": {"name": "ServiceDown"}},
    "per": "{{ alert.labels.service }}",
    "steps": [{"action": "service.start", "with": {"name": "{{ alert.labels.service }}"}}],
    "verify": {"alert_resolved": True, "timeout": "10m"},
}
PEOPLE = {
    "boss": {},
    "dba": {"groups": ["sql"], "may": ["view"]},
    "mailman": {"playbooks": ["backlog"], "may": ["view"]},
}


class AlertSite(Console):
    def __init__(self, folder, **options):
        super().__init__(folder, NODES, **options)
        self.add(PLAYBOOK)
        self.set(approvers=PEOPLE)
        self.site = load_site(self.config)

    def alert_token(self, *arguments):
        """The name and the secret of a new token."""
        name = f"monitor-{next(self._keys)}"
        return name, self.run("token", name, "--alerts", *arguments).out.strip()

    def sender(self, *arguments):
        name, secret = self.alert_token(*arguments)
        client = self.client(Authorization=f"Bearer {secret}")
        client.name = name
        return client

    def alerts(self):
        """Oldest first."""
        return self.run("alerts", "--json").json[::-1]

    def losses(self, sender):
        return [x["summary"] for x in self.records("alert.lost", actor=f"token {sender}")]

    @contextmanager
    def unwritable(self):
        failure = OperationalError("BEGIN", None, Exception("disk I/O error"))
        with patch.object(self.db, "write", side_effect=failure):
            yield
