"""Signs a user in with a one-time link, and out again.

Only a POST uses up the link, because mail scanners open the links in a message.
"""

import time
from typing import Any

from fastapi import APIRouter, Response
from sqlalchemy import Row

from remediator.store import access_tokens, audit
from remediator.store.database import Tx
from remediator.web.context import Anyone, FormUser, RequestContext, see

router = APIRouter()


@router.get("/login/{secret}")
def offer(context: Anyone, secret: str) -> Response:
    with context.db.read() as tx:
        return context.show("login.html", name=_link(tx, context, secret).name, person=None)


@router.post("/login/{secret}")
def sign_in(context: Anyone, secret: str) -> Response:
    # Check in a read transaction first, so that wrong guesses cannot block the daemon's writes.
    with context.db.read() as tx:
        _link(tx, context, secret)
    with context.db.write() as tx:
        link = _link(tx, context, secret)
        access_tokens.revoke(tx, [link])
        session = access_tokens.issue(
            tx, "session", link.name, time.time() + access_tokens.SESSION_LASTS
        )
        summary = f"{link.name} signs in to the console from {context.address}"
        audit.append(tx, "login.used", summary, actor=link.name)
    response = see("/")
    # The cookie keeps the default SameSite=Lax, so that a link from a chat opens signed in.
    response.set_cookie(
        context.cookie,
        session,
        access_tokens.SESSION_LASTS,
        secure=context.is_secure,
        httponly=True,
    )
    return response


@router.post("/logout")
def sign_out(context: Anyone, user: FormUser) -> Response:
    if user.session:
        with context.db.write() as tx:
            access_tokens.revoke(tx, [user.session])
    response = see("/")
    response.delete_cookie(context.cookie, secure=context.is_secure, httponly=True)
    return response


def _link(tx: Tx, context: RequestContext, secret: str) -> Row[Any]:
    context.check_attempts()
    if link := access_tokens.find(tx, "login", secret):
        return link
    why = "This sign-in link is used, expired or wrong. Run `remediate login NAME` for a new one."
    raise context.wrong_secret(403, why)
