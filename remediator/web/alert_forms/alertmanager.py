"""The webhook of Prometheus's Alertmanager. Grafana sends the same, with more fields."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, SkipValidation, ValidationError

from remediator.model.alerts import Alert
from remediator.web.alert_forms import common
from remediator.web.alert_forms.common import Annotations, Delivery, Form, Labels, Time, seconds

REPLICA_LABELS = ("prometheus_replica", "thanos_ruler_replica", "__replica__")
"""These tell the members of a pair apart. Plain `replica` may name a database's replica instead."""

GRAFANA_REASONS = {
    "MissingSeries": "Grafana's query no longer returns its series",
    "NoData": "Grafana's query returned no data",
    "Error": "Grafana's query failed",
    "Paused": "its rule was paused in Grafana",
    "Updated": "its rule was changed in Grafana",
    "RuleDeleted": "its rule was deleted in Grafana",
}
"""Grafana gives a reason when it resolves an alert without having seen it recover."""


class AlertmanagerAlert(Form):
    status: Literal["firing", "resolved"]
    labels: Labels
    annotations: Annotations = {}
    startsAt: Time = None
    endsAt: Time = None

    def as_alert(self) -> Alert:
        name, resolved = self.labels.get("alertname") or "(no name)", self.status == "resolved"
        # The sender's `fingerprint` is no use here, because it covers the replica's label too.
        shared = {key: x for key, x in self.labels.items() if key not in REPLICA_LABELS}
        reason = self.annotations.get("grafana_state_reason", "") if resolved else ""
        return Alert(
            source="alertmanager",
            id=common.id_of(name, shared),
            name=name,
            started_at=seconds(self.startsAt),
            resolved=resolved,
            resolved_at=seconds(self.endsAt) if resolved else None,
            labels=self.labels,
            annotations=self.annotations,
            resolved_because=reason and GRAFANA_REASONS.get(reason, f"Grafana says {reason}"),
        )


class AlertmanagerGroup(BaseModel):
    """A group of alerts. Its own `status` is not read, because each alert has one."""

    alerts: list[Annotated[AlertmanagerAlert, SkipValidation]]
    truncatedAlerts: int | None = Field(None, ge=0, lt=2**63)


def read(document: Any) -> Delivery:
    try:
        group = AlertmanagerGroup.model_validate(document)
    except ValidationError as error:
        why = common.first_fault(error)
        raise common.Unreadable(
            f"This is not the webhook of Alertmanager or Grafana: {why}"
        ) from None
    delivery = common.read_each(AlertmanagerAlert, group.alerts, group.truncatedAlerts or 0)
    delivery.alerts = list(_as_replicas_agree(delivery.alerts))
    return delivery


def _as_replicas_agree(alerts: list[Alert]) -> Iterator[Alert]:
    """A replica that dies resolves its alerts, and one that restarts gives them a later start."""
    firing: dict[str, list[float]] = defaultdict(list)
    for alert in alerts:
        if not alert.resolved:
            firing[alert.id] += filter(None, [alert.started_at])
    spans = {id: (min(x, default=None), max(x, default=None)) for id, x in firing.items()}
    for alert in alerts:
        if alert.id not in spans:
            yield alert
        elif not alert.resolved:
            first, last = spans[alert.id]
            yield replace(alert, started_at=first, latest_start=last)
