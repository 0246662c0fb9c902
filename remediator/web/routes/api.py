"""The JSON API. It returns the same documents that the commands print with `--json`."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from sqlalchemy import ColumnElement

from remediator.approvals import requests
from remediator.model.outcomes import Outcome
from remediator.operator_commands import rights, views
from remediator.operator_commands.answer import answer
from remediator.store import browsing, incidents, runs, tables
from remediator.store.rows import R
from remediator.store.visibility import Visible
from remediator.web import documents
from remediator.web.context import NEEDS_TOKEN, Anyone, Token, TokenView
from remediator.web.rendering import Json as Json
from remediator.web.routes import approvals


def new_router() -> APIRouter:
    return APIRouter(
        prefix="/api/v1",
        dependencies=[NEEDS_TOKEN],
        responses={
            "default": {
                "model": documents.Error,
                "description": "The request failed. `detail` says why.",
            }
        },
        generate_unique_id_function=lambda route: route.name,
    )


router = new_router()

Limit = Annotated[int, Query(ge=1, le=200)]
Before = Annotated[str | None, Query(description="The value of `next` from the previous page.")]


def _listed(page: browsing.Page[R], view: Callable[[R], views.JsonObject]) -> Response:
    return Json({"items": [view(row) for row in page.rows], "next": page.next})


@router.get("/openapi.json", include_in_schema=False)
def description(request: Request) -> Response:
    return Json(request.app.openapi())


@router.get("/nodes", response_model=documents.Nodes)
def list_nodes(context: Anyone, grant: TokenView) -> Response:
    """Lists every node, with its state and the logs and probes that cannot be read."""
    with context.db.read() as tx:
        return Json({"items": views.nodes(tx, context.site, grant)})


@router.get("/incidents", response_model=documents.Incidents)
def list_incidents(
    context: Anyone,
    grant: TokenView,
    open: bool | None = None,
    playbook: str | None = None,
    node: str | None = None,
    before: Before = None,
    limit: Limit = browsing.PAGE,
) -> Response:
    """Lists incidents, newest first."""
    closed_at = tables.incidents.c.closed_at
    conditions: list[ColumnElement[bool]] = (
        [] if open is None else [closed_at.is_(None) if open else closed_at.is_not(None)]
    )
    equal = {"playbook": playbook, "node": context.site.inventory.canonical_name(node)}
    with context.db.read() as tx:
        conditions.append(Visible(tx, grant).incidents)
        page = browsing.page(tx, incidents.ROWS, *conditions, before=before, limit=limit, **equal)
        return _listed(page, views.incident)


@router.get("/incidents/{id}", response_model=documents.IncidentStory)
def get_incident(context: Anyone, grant: TokenView, id: str) -> Response:
    """Returns one incident with its evidence, runs, audit records and steps' logs."""
    with context.db.read() as tx:
        if not (incidents.find(tx, id) and Visible(tx, grant).has(id)):
            raise HTTPException(404, "There is no such incident.")
        return Json(views.story(tx, id))


@router.get("/runs", response_model=documents.Runs)
def list_runs(
    context: Anyone,
    grant: TokenView,
    outcome: Outcome | None = None,
    playbook: str | None = None,
    node: str | None = None,
    before: Before = None,
    limit: Limit = browsing.PAGE,
) -> Response:
    """Lists runs, newest first."""
    equal = {
        "outcome": outcome,
        "playbook": playbook,
        "node": context.site.inventory.canonical_name(node),
    }
    with context.db.read() as tx:
        page = browsing.page(
            tx, runs.ROWS, Visible(tx, grant).runs, before=before, limit=limit, **equal
        )
        return _listed(page, views.run)


@router.get("/runs/{id}", response_model=documents.RunStory)
def get_run(context: Anyone, token: Token, id: str) -> Response:
    """Returns one run with its plans, operations, audit records and steps' logs."""
    with context.db.read() as tx:
        grant = rights.followable(tx, context.site, token.actor(context.site), id)
        if not (runs.find(tx, id) and Visible(tx, grant).has(id)):
            raise HTTPException(404, "There is no such run.")
        return Json(views.story(tx, id))


@router.get("/approvals", response_model=documents.Approvals)
def list_approvals(
    context: Anyone,
    token: Token,
    state: documents.State | None = None,
    before: Before = None,
    limit: Limit = browsing.PAGE,
) -> Response:
    """Lists requests for approval, newest first."""
    with context.db.read() as tx:
        visible = Visible(tx, rights.answerable(context.site, token.actor(context.site))).approvals
        page = browsing.page(tx, requests.ROWS, visible, before=before, limit=limit, state=state)
        return _listed(page, partial(views.approval, tx))


@router.get("/approvals/{id}", response_model=documents.Approval)
def get_approval(context: Anyone, token: Token, id: str) -> Response:
    """Returns one request for approval with its plan."""
    with context.db.read() as tx:
        return Json(
            views.approval(tx, approvals.find(tx, context.site, token.actor(context.site), id))
        )


@router.post("/approvals/{id}/answer", response_model=documents.Approval)
def answer_approval(context: Anyone, token: Token, id: str, given: documents.Answer) -> Response:
    """Answers a request for approval in the name of the token's approver.

    The status is 403 if the token has no approver, and 409 if the approval rules refuse the vote.
    """
    if not (token.approver or token.operator):
        raise HTTPException(403, "This token only reads. See `remediate token --approver`.")
    actor = token.actor(context.site)
    reply, approval, _ = answer(context.db, context.site, actor, id, given.choice, given.reason)
    if not reply.counted:
        raise HTTPException(409, reply.text)
    return Json(approval)
