"""A stand-in for PagerDuty's Events API v2, written from its "Send an Alert Event" page.

    with PagerDuty() as pager:
        site.set(notify=[{"url": pager.route, "severity": "critical"}])
        ...
        [alert] = pager.alerts

apprise has no setting for PagerDuty's address, so this changes its table of addresses. That holds
only in this process: never give `route` to a command that is spawned.
"""

from dataclasses import dataclass, field
from uuid import uuid4

from apprise.plugins.pagerduty import PAGERDUTY_API_LOOKUP

from tests.services import Service

ROUTING_KEY = "0123456789abcdef0123456789abcdef"


@dataclass
class Alert:
    routing_key: str
    key: str
    status: str = "triggered"
    triggers: list = field(default_factory=list)
    """The event that opened it, and those that were added to its log."""

    @property
    def summary(self):
        return self.triggers[0]["payload"]["summary"]


class PagerDuty(Service):
    route = f"pagerduty://{ROUTING_KEY}@unused"

    def __init__(self):
        super().__init__()
        self.alerts, self.events = [], []

    @property
    def statuses(self):
        return [alert.status for alert in self.alerts]

    def respond(self, request):
        if (request.method, request.path) != ("POST", "/v2/enqueue"):
            return 404, {}
        event = request.json
        if errors := list(_errors(event, len(request.body))):
            return 400, {"status": "invalid event", "errors": errors}
        self.events.append(event)
        named = event["routing_key"], event.get("dedup_key") or str(uuid4())
        alive = (x for x in self.alerts if x.status != "resolved")
        alert = next((x for x in alive if (x.routing_key, x.key) == named), None)
        if event["event_action"] == "trigger":
            if alert is None:
                self.alerts.append(alert := Alert(*named))
            alert.triggers.append(event)
        elif alert:
            alert.status = event["event_action"] + "d"
        return 202, {"status": "success", "message": "Event processed", "dedup_key": named[1]}

    def __enter__(self):
        # Never put back, so that a thread which outlives its test cannot reach the real service.
        for region in PAGERDUTY_API_LOOKUP:
            PAGERDUTY_API_LOOKUP[region] = f"{self.url}/v2/enqueue"
        return super().__enter__()


def _errors(event, size):
    if size > 512 * 1024:
        yield "The event is too large"
    if len(event.get("routing_key", "")) != 32:
        yield "'routing_key' must have 32 characters"
    if len(event.get("dedup_key", "")) > 255:
        yield "'dedup_key' is too long"
    if event.get("event_action") == "trigger":
        payload = event.get("payload", {})
        if not 0 < len(payload.get("summary", "")) <= 1024:
            yield "'summary' is missing or too long"
        if not payload.get("source"):
            yield "'source' is missing"
        if payload.get("severity") not in ("critical", "error", "warning", "info"):
            yield "'severity' is invalid"
    elif event.get("event_action") not in ("acknowledge", "resolve"):
        yield "'event_action' is invalid"
    elif not event.get("dedup_key"):
        yield "'dedup_key' is missing"
