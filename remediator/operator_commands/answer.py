"""Approve, skip or deny a plan that waits for an answer."""

from typing import NamedTuple

from remediator.approvals import requests, votes
from remediator.approvals.actors import Actor
from remediator.config.site import Site
from remediator.model.notices import Choice, Reply
from remediator.operator_commands import views
from remediator.store import controllers
from remediator.store.database import Database


class Answered(NamedTuple):
    reply: Reply
    approval: views.JsonObject
    """The approval as it is after the answer."""
    is_stalled: bool
    """The answer counted, but no process is running that could act on it."""


def answer(
    db: Database, site: Site, actor: Actor, id: str, choice: Choice, reason: str = ""
) -> Answered:
    """Cast a vote. A refused vote is audited and reported in the reply, and raises no error."""
    with db.write() as tx:
        reply = votes.cast(tx, site, id, actor, choice, reason)
        approval = views.approval(tx, requests.ROWS.get(tx, id=id))
        return Answered(reply, approval, reply.counted and not controllers.alive(tx))
