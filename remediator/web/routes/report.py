"""The report's page."""

import time
from functools import partial

from fastapi import APIRouter, Response
from markupsafe import Markup

from remediator import report as reports
from remediator.model.grant import Grant
from remediator.model.periods import parse_period
from remediator.web import prose, times
from remediator.web.context import RequestContext, SignedIn, UserView

router = APIRouter()

MOST_CASES = 50


@router.get("/report")
def report(context: SignedIn, grant: UserView, since: str = "30d", group: str = "") -> Response:
    """A report reads its whole period, so the page may come first and be filled in afterwards."""
    assert context.user
    start = max(parse_period(since, None, time.time()).start or 1, 1)
    make = partial(_fragment, context, grant, start, group)
    key = ("report", context.user.actor.name, grant, since, group, context.zone)
    fragment = context.slow_parts.get(key, make) if context.runs_scripts else make()
    choices = {"since": since, "group": group, "groups": reports.groups_in(context.site, grant)}
    return context.show("report.html", 200, **choices, fragment=fragment)


def _fragment(context: RequestContext, grant: Grant, start: float, group: str) -> Markup:
    with context.db.read() as tx:
        made = reports.build(tx, context.site, start, grant, group or None, for_page=True)
    with times.shown_in(context.zone):
        return reports.html_fragment(
            made,
            prose.prose,
            prose.playbook_link,
            is_in_other_zone=context.zone.key != "UTC",
            most_cases=MOST_CASES,
        )
