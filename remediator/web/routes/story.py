"""The page of an incident or a run."""

from collections import Counter

from fastapi import APIRouter, HTTPException, Response

from remediator.operator_commands import controls, rights
from remediator.store import browsing, cures, incidents, rollouts, runs
from remediator.store.visibility import Visible
from remediator.web import timeline
from remediator.web.context import SignedIn
from remediator.web.listing import Position
from remediator.web.routes import step_output

router = APIRouter()


@router.get("/incidents/{id}")
@router.get("/runs/{id}")
def story(context: SignedIn, id: str, state: str = "", start: Position = 0) -> Response:
    """`state` and `start` choose among the nodes of a rollout."""
    assert context.user
    with context.db.read() as tx:
        grant = rights.followable(tx, context.site, context.user.actor, id)
        if not ((incidents.find(tx, id) or runs.find(tx, id)) and Visible(tx, grant).has(id)):
            raise HTTPException(404, "There is no such incident or run. Old ones are pruned.")
        told = timeline.story(tx, context.site, grant, id)
        members = rollouts.by_node(tx, told.spec) if told.spec and told.spec.rollout else []
        return context.show(
            "story.html",
            story=told,
            members=members,
            chosen=[each for each in members if state in ("", each.outcome)],
            counts=dict(sorted(Counter(each.outcome for each in members).items())),
            state=state,
            start=start,
            size=browsing.PAGE,
            cure=cures.of(tx, id),
            controls=controls.offered(tx, context.site, context.user.actor, id),
            output=step_output.of(tx, context.site, context.user.actor, id),
        )
