"""Approve, skip or deny a plan that waits for an answer."""

from typing import NamedTuple

from remediator.approvals import requests, votes
from remediator.approvals.actors import Actor
from remediator.config.site import Site
from remediator.model.notices import Choice, Reply
from remediator.operator_commands import rights, views
from remediator.store import controllers
from remediator.store.database import Database
from remediator.store.visibility import Visible


class Answered(NamedTuple):
    reply: Reply
    approval: views.JsonObject
    """The approval as it is after the answer."""
    is_stalled: bool
    """The answer counted, but no process is running that could act on it."""


def answer(
    db: Database, site: Site, actor: Actor, id: str, choice: Choice, reason: str = ""
) -> Answered:
    """Cast a vote. A refused vote is audited and reported in the reply, unless it is hidden."""
    with db.write() as tx:
        reply = votes.cast(tx, site, id, actor, choice, reason)
        approval = views.approval(tx, requests.ROWS.get(tx, id=id))
        answered = Answered(reply, approval, reply.counted and not controllers.alive(tx))
    if not reply.counted:
        # Only now, so that the refusal stays in the audit log.
        with db.read() as tx:
            if not Visible(tx, rights.answerable(site, actor)).has(id):
                raise votes.no_such_approval(id)
    return answered
