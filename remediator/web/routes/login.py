"""From a one-time link to a session. Opening the link spends nothing: mail scanners open links."""

import time
from typing import Any

from fastapi import APIRouter, Response
from sqlalchemy import Row

from remediator.store import audit, tickets
from remediator.store.database import Tx
from remediator.web.context import Anyone, FormUser, RequestContext, see

router = APIRouter()


@router.get("/login/{secret}")
def offer(context: Anyone, secret: str) -> Response:
    with context.db.read() as tx:
        return context.show("login.html", name=_link(tx, context, secret).name, person=None)


@router.post("/login/{secret}")
def sign_in(context: Anyone, secret: str) -> Response:
    # A stranger's guess is refused before it can keep the daemon from writing.
    with context.db.read() as tx:
        _link(tx, context, secret)
    with context.db.write() as tx:
        link = _link(tx, context, secret)
        tickets.revoke(tx, [link])
        session = tickets.issue(tx, "session", link.name, time.time() + tickets.SESSION_LASTS)
        summary = f"{link.name} signs in to the console from {context.address}"
        audit.append(tx, "login.used", summary, actor=link.name)
    response = see("/")
    # Lax, so that a link in a chat opens signed in.
    response.set_cookie(
        context.cookie, session, tickets.SESSION_LASTS, secure=context.is_secure, httponly=True
    )
    return response


@router.post("/logout")
def sign_out(context: Anyone, user: FormUser) -> Response:
    if user.session:
        with context.db.write() as tx:
            tickets.revoke(tx, [user.session])
    response = see("/")
    response.delete_cookie(context.cookie, secure=context.is_secure, httponly=True)
    return response


def _link(tx: Tx, context: RequestContext, secret: str) -> Row[Any]:
    context.check_attempts()
    if link := tickets.find(tx, "login", secret):
        return link
    why = "This sign-in link is used, expired or wrong. `remediate login NAME` makes another."
    raise context.wrong_secret(403, why)
