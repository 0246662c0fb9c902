"""Takes alerts from monitoring systems, and lists those that are stored.

Alertmanager tries again at once only after a 5xx, which is what a failing database gives. A 4xx
is for a request that can never succeed, and people are told of it.
"""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException

from remediator.model.text import counted
from remediator.operator_commands import alert_views, alerts, lost_alerts
from remediator.operator_commands.access import Token
from remediator.store.browsing import PAGE
from remediator.web import alert_documents
from remediator.web.alert_documents import Accepted, request_body
from remediator.web.alert_forms import alertmanager, common, plain, zabbix
from remediator.web.context import AlertToken, Anyone, RequestContext, TokenView, UserView
from remediator.web.middleware import whole_body
from remediator.web.routes import api
from remediator.web.routes.api import Json, Limit

router = APIRouter(
    prefix="/api/v1/alerts",
    responses=api.router.responses,
    generate_unique_id_function=lambda route: route.name,
)
console = APIRouter()

Before = Annotated[
    int | None, Query(ge=0, lt=2**31, description="The value of `next` from the previous page.")
]
Reader = Callable[[Any], common.Delivery]
REFUSALS_LISTED = 3


@router.post(
    "/alertmanager",
    response_model=Accepted,
    openapi_extra=request_body(alertmanager.AlertmanagerGroup),
)
async def send_alertmanager_alerts(context: Anyone, token: AlertToken) -> Response:
    """Takes the webhook of Alertmanager or Grafana. It needs a token made with `--alerts`."""
    return await _take(context, token, alertmanager.read)


@router.post("/zabbix", response_model=Accepted, openapi_extra=request_body(zabbix.ZabbixProblem))
async def send_zabbix_problem(context: Anyone, token: AlertToken) -> Response:
    """Takes what the Zabbix media type sends. It needs a token made with `--alerts`."""
    return await _take(context, token, zabbix.read)


@router.post(
    "",
    response_model=Accepted,
    openapi_extra=request_body(plain.PlainAlert | list[plain.PlainAlert]),
)
async def send_alerts(context: Anyone, token: AlertToken) -> Response:
    """Takes one alert, or a list of them. It needs a token made with `--alerts`."""
    return await _take(context, token, plain.read)


async def _take(context: RequestContext, token: Token, read: Reader) -> Response:
    try:
        body = await whole_body(context.request, common.LARGEST_DELIVERY)
        return await run_in_threadpool(_store, context, token, read, body)
    except HTTPException as error:
        lines = [f"A request to {context.request.scope['path']} was refused.", error.detail]
        await run_in_threadpool(lost_alerts.report, context.db, token.name, "refused", lines)
        raise


def _store(context: RequestContext, token: Token, read: Reader, body: bytes) -> Response:
    try:
        delivery = read(common.parse(body))
    except common.Unreadable as error:
        raise HTTPException(422, str(error)) from None
    reasons = delivery.refused[:REFUSALS_LISTED]
    if reasons and not delivery.alerts:
        raise HTTPException(422, " ".join(reasons))
    db, sender = context.db, token.name
    received = alerts.receive(db, context.site, sender, token.groups, delivery.alerts)
    if reasons:
        count = f"{counted(len(delivery.refused), 'alert')} in a request could not be read."
        lost_alerts.report(db, sender, "refused", [count, *reasons])
    if delivery.truncated:
        count = f"The sender left {counted(delivery.truncated, 'alert')} out of a group."
        remedy = "Set `max_alerts` to 0 in its webhook. In Grafana, the setting is Max Alerts."
        lost_alerts.report(db, sender, "truncated", [count, remedy])
    # The reason for a standing names nodes and playbooks, which this token may not read.
    stored = [{"id": x.shown.stored.id, "standing": x.shown.standing} for x in received]
    return Json({"stored": len(stored), "alerts": stored, "refused": delivery.refused})


@router.get("", response_model=alert_documents.StoredAlerts)
def list_alerts(
    context: Anyone,
    grant: TokenView,
    firing: bool = False,
    before: Before = None,
    limit: Limit = PAGE,
) -> Response:
    """Lists the stored alerts, newest first, with what has become of each."""
    with context.db.read() as tx:
        page = alert_views.page(tx, grant, limit, before=before, only_firing=firing)
    return Json({"items": page.rows, "next": page.next})


@console.get("/alerts")
def alert_list(
    context: Anyone, grant: UserView, firing: bool = False, before: Before = None
) -> Response:
    with context.db.read() as tx:
        page = alert_views.page(tx, grant, PAGE, before=before, only_firing=firing)
    return context.show("alerts.html", page=page, only_firing=firing)
