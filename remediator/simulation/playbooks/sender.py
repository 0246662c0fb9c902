"""The monitoring system of a playbook's test, which delivers the alerts in its timeline."""

from dataclasses import replace

from remediator.config.alert_matching import NODE_LABELS
from remediator.config.playbook_tests import SentAlert
from remediator.model.alerts import Alert
from remediator.model.base import canonical


class Sender:
    def __init__(self) -> None:
        self._firing: dict[str, tuple[str, Alert]] = {}
        """By id, each with the node that it was sent for."""

    def fire(self, sent: SentAlert, nodes: list[str], now: float) -> list[Alert]:
        """An alert that is firing already is repeated with its first start, as senders do."""
        ids = []
        for node in nodes:
            names_node = any(label in sent.labels for label in NODE_LABELS)
            labels = sent.labels if names_node else sent.labels | {NODE_LABELS[0]: node}
            id = canonical([sent.name, labels])
            alert = Alert("plain", id, sent.name, now - sent.age, False, None, labels)
            self._firing.setdefault(id, (node, replace(alert, annotations=sent.annotations)))
            ids.append(id)
        return [self._firing[id][1] for id in dict.fromkeys(ids)]

    def resolve(self, name: str, nodes: list[str], now: float) -> list[Alert]:
        ended = [x for node, x in self._firing.values() if x.name == name and node in nodes]
        for alert in ended:
            del self._firing[alert.id]
        return [replace(alert, resolved=True, resolved_at=now) for alert in ended]
