"""The console's read-only pages."""

import time
from collections import Counter
from contextlib import suppress
from typing import Annotated

import yaml
from fastapi import APIRouter, HTTPException, Query, Response

from remediator import report as reports
from remediator.approvals import requests
from remediator.model.errors import UserError
from remediator.model.secrets import conceal
from remediator.model.times import parse_moment
from remediator.operator_commands import views
from remediator.store import browsing, incidents, operations, pauses, runs, tables, undos
from remediator.store.database import Tx
from remediator.web import timeline
from remediator.web.context import RequestContext, SignedIn

router = APIRouter()

AT_A_GLANCE = 8
Position = Annotated[int, Query(ge=0, lt=2**62)]
OPEN = tables.incidents.c.closed_at.is_(None)


@router.get("/")
def overview(context: SignedIn) -> Response:
    with context.db.read() as tx:
        nodes = _nodes(tx, context)
        return context.show(
            "overview.html",
            most=AT_A_GLANCE,
            nodes=nodes,
            states=Counter(node["state"] for node in nodes),
            pending=requests.pending(tx),
            pauses=pauses.in_force(tx),
            open=incidents.newest(tx, only_open=True),
            closed=browsing.page(tx, incidents.ROWS, ~OPEN, limit=5).rows,
            runs=[run for run in runs.live(tx) if not run.incident],
            undos=undos.timed(tx),
            unknown=operations.left_unknown(tx),
            owing=runs.owing(tx),
            left=operations.left(tx),
        )


@router.get("/nodes")
def nodes(context: SignedIn, q: str = "", start: Position = 0) -> Response:
    with context.db.read() as tx:
        found = _nodes(tx, context)
    if wanted := q.strip().casefold():
        found = [x for x in found if wanted in " ".join([x["name"], *x["among"]]).casefold()]
    return context.show("nodes.html", nodes=found, q=q, start=start, size=browsing.PAGE)


def _nodes(tx: Tx, context: RequestContext) -> list[views.JsonObject]:
    """All nodes, with those that are down, were not tried or are only partly read first."""
    found = views.nodes(tx, context.site)
    for each, node in zip(found, context.site.inventory.nodes.values(), strict=True):
        each["among"] = [node.cluster, *node.groups] if node.cluster else node.groups
        each["partly_read"] = views.is_partly_read(each)
    return sorted(
        found, key=lambda x: (x["state"] != "down", x["state"] != "not tried", not x["partly_read"])
    )


@router.get("/incidents")
def incident_list(context: SignedIn, open: bool = False, before: str = "") -> Response:
    with context.db.read() as tx:
        page = browsing.page(tx, incidents.ROWS, *([OPEN] if open else []), before=before)
    return context.show("incidents.html", page=page, only_open=open)


@router.get("/runs")
def run_list(context: SignedIn, before: str = "") -> Response:
    with context.db.read() as tx:
        return context.show("runs.html", page=browsing.page(tx, runs.ROWS, before=before))


@router.get("/approvals")
def approval_list(context: SignedIn, before: str = "") -> Response:
    with context.db.read() as tx:
        decided = browsing.page(
            tx, requests.ROWS, tables.approvals.c.state != "pending", before=before
        )
        pending = [] if before else requests.pending(tx)
    return context.show("approvals.html", page=decided, pending=pending)


@router.get("/incidents/{id}")
@router.get("/runs/{id}")
def story(context: SignedIn, id: str) -> Response:
    with context.db.read() as tx:
        if not (incidents.find(tx, id) or runs.find(tx, id)):
            raise HTTPException(404, "There is no such incident or run. Old ones are pruned.")
        return context.show("story.html", story=timeline.story(tx, context.site, id))


@router.get("/playbooks")
def playbook_list(context: SignedIn) -> Response:
    return context.show("playbooks.html")


@router.get("/playbooks/{name:path}")
def playbook(context: SignedIn, name: str) -> Response:
    site = context.site
    if name not in site.playbooks:
        raise HTTPException(404, "The site has no such playbook now.")
    found = site.playbooks[name]
    nodes = [node for node in site.inventory.nodes.values() if node.in_any(found.groups)]
    with context.db.read() as tx:
        latest = browsing.page(tx, runs.ROWS, limit=AT_A_GLANCE, playbook=name).rows
    return context.show(
        "playbook.html",
        playbook=found,
        modes=Counter(site.settings.policy.terms(name, node).mode for node in nodes),
        text=yaml.safe_dump(conceal(found.as_json()), sort_keys=False, allow_unicode=True),
        runs=latest,
    )


@router.get("/report")
def report(context: SignedIn, since: str = "30d") -> Response:
    with context.db.read() as tx:
        made = reports.build(tx, context.site, _moment(since) or 1)
    return context.show("report.html", since=since, fragment=reports.html_fragment(made))


@router.get("/audit")
def audit_search(
    context: SignedIn,
    q: str = "",
    node: str = "",
    actor: str = "",
    kind: str = "",
    since: str = "",
    until: str = "",
    before: Position = 0,
) -> Response:
    spelt = context.site.inventory.canonical_name(node.strip())
    equal = {"node": spelt, "actor": actor.strip(), "kind": kind.strip()}
    try:
        start, end = _moment(since), _moment(until)
    except UserError as error:
        return context.show("audit.html", 400, page=browsing.Page([], None), fault=str(error))
    with context.db.read() as tx:
        words = q.strip()
        for column, find in (("incident", incidents.find), ("run", runs.find)):
            if find(tx, words):
                equal[column], words = words, ""
        page = browsing.audit_page(tx, before=before, since=start, until=end, words=words, **equal)
    return context.show("audit.html", page=page, fault="")


def _moment(text: str) -> float | None:
    if not text.strip():
        return None
    with suppress(ValueError):
        return max(parse_moment(text.strip(), time.time()), 1)
    raise UserError(
        f"{text} is not a time. Give one such as 2030-01-31 22:00, or an age such as 4h."
    )
