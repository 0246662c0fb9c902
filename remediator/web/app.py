"""Builds the web application from its routes, and turns errors into responses."""

import logging
from contextlib import suppress
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from remediator.engine.controller import Controller
from remediator.model.errors import Conflict, Forbidden, KeyReused, NotFound, UserError
from remediator.store import controllers, disk
from remediator.store.database import StoreError
from remediator.web import forms, signing_in
from remediator.web.context import Anyone, RequestContext
from remediator.web.middleware import Failures, SecurityMiddleware
from remediator.web.rendering import templates
from remediator.web.routes import (
    acting,
    alerts,
    api,
    approvals,
    audit,
    controls,
    lists,
    login,
    metrics,
    nodes,
    oidc,
    overview,
    pauses,
    playbooks,
    report,
    starting,
    step_output,
    story,
)
from remediator.web.slow_parts import SlowParts

log = logging.getLogger(__name__)

CONSOLE = (
    approvals,
    audit,
    controls,
    lists,
    nodes,
    overview,
    pauses,
    playbooks,
    report,
    starting,
    step_output,
    story,
)
_STATUSES = {Forbidden: 403, NotFound: 404, Conflict: 409, KeyReused: 422}


def make_app(controller: Controller) -> ASGIApp:
    assert controller.site.settings.web
    # The middleware drops a last slash. A redirect would be built without the proxy's scheme.
    app = FastAPI(title="Remediator", version="1", openapi_url=None, redirect_slashes=False)
    app.state.controller, app.state.failures = controller, Failures()
    app.state.slow_parts = SlowParts()
    app.include_router(api.router)
    app.include_router(acting.router)
    app.include_router(audit.api_router)
    app.include_router(alerts.router)
    app.include_router(alerts.console, include_in_schema=False)
    for part in (*CONSOLE, oidc, login, metrics):
        app.include_router(part.router, include_in_schema=False)
    app.get("/healthz", include_in_schema=False)(_health)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    for kind in (HTTPException, RequestValidationError, UserError, StoreError):
        app.add_exception_handler(kind, _error_response)
    app.add_exception_handler(forms.SentBefore, forms.same_answer)
    return SecurityMiddleware(app, controller.site.settings.web.base)


def _health(context: Anyone) -> Response:
    """The health check needs no sign-in, so its answer names no path, host or error."""
    if failing := context.controller.supervisor.vital_trouble():
        cause = "The state's disk is full. " if disk.is_full(context.site.settings) else ""
        return PlainTextResponse(f"{cause}Failing: {', '.join(failing)}.\n", 503)
    with context.db.read() as tx:
        running = context.controller.id in controllers.daemons(tx)
    return PlainTextResponse("ok\n" if running else "not running\n", 200 if running else 503)


def _error_response(request: Request, error: Exception) -> Response:
    status, why, headers = 400, str(error), None
    if isinstance(error, HTTPException):
        status, why, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        status, why = 422, " ".join(f"{x['loc'][-1]}: {x['msg']}." for x in error.errors())
    elif isinstance(error, UserError):
        status = next((x for kind, x in _STATUSES.items() if isinstance(error, kind)), 400)
    elif isinstance(error, StoreError):
        log.warning("The console cannot use the database: %s", error.orig)
        status, why = 503, "The database does not answer. Try again in a moment."
    if request.scope["path"].startswith(("/api/", "/metrics", "/healthz")):
        return api.Json({"detail": why}, status, headers)
    if status == 401:
        return signing_in.signed_out(request)
    response = _error_page(request, status, why)
    response.headers.update(headers or {})
    return response


def _error_page(request: Request, status: int, why: str) -> Response:
    """It has the person's menu and zone, unless the database cannot say who they are."""
    values = {"status": status, "why": why, "follows": ""}
    if status != 503:
        with suppress(StoreError):
            return RequestContext(request).show("error.html", status, **values)
    return HTMLResponse(templates.get_template("error.html").render(values, person=None), status)
