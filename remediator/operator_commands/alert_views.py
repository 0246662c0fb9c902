"""Stored alerts as the JSON that the command prints, the API returns and the console shows."""

from remediator.model.grant import Grant
from remediator.model.times import iso
from remediator.operator_commands import alerts
from remediator.operator_commands.views import JsonObject
from remediator.store.browsing import Page
from remediator.store.database import Tx


def page(
    tx: Tx, grant: Grant, limit: int | None, *, before: int | None = None, only_firing: bool = False
) -> Page[JsonObject]:
    """Newest first. With no `limit`, the page has them all."""
    most = limit and limit + 1
    found = alerts.listed(tx, most, before=before, only_firing=only_firing, grant=grant)
    more = len(found) == most
    return Page([_view(x) for x in found[:limit]], str(found[-2].stored.seq) if more else None)


def _view(shown: alerts.Shown) -> JsonObject:
    stored, alert = shown.stored, shown.stored.alert
    return {
        "number": stored.seq,
        "id": alert.id,
        "name": alert.name,
        "status": "resolved" if alert.resolved else "firing",
        "node": stored.node,
        "standing": shown.standing,
        "why": shown.why,
        "incidents": [match.incident for match in shown.matches if match.incident],
        "playbooks": [match.playbook for match in shown.matches],
        "labels": alert.labels,
        "annotations": alert.annotations,
        "source": alert.source,
        "sender": stored.sender,
        "started_at": iso(stored.began),
        "resolved_at": None if alert.resolved_at is None else iso(alert.resolved_at),
        "resolved_because": alert.resolved_because or None,
        "last_heard": iso(stored.last_heard),
        "deliveries": stored.deliveries,
    }
