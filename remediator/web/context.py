"""The request context: who makes a request, what they may do, and access to the site and state."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any

from fastapi import Depends, Form, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy import Row

from remediator.approvals.actors import Actor, in_console
from remediator.approvals.grants import grant_of
from remediator.config.site import Site
from remediator.engine.controller import Controller
from remediator.model.grant import Grant, Right
from remediator.model.text import one_line
from remediator.operator_commands import access, rights
from remediator.store import access_tokens, keys, sent_forms
from remediator.web import times
from remediator.web.middleware import Failures
from remediator.web.rendering import query, templates
from remediator.web.slow_parts import SlowParts

TOO_MANY = "Too many wrong links or tokens came from your address. Try again in a minute."


@dataclass(frozen=True)
class User:
    actor: Actor
    csrf: str
    session: Row[Any] | None
    """None if the proxy signed them in."""


class RequestContext:
    def __init__(self, request: Request) -> None:
        self.controller: Controller = request.app.state.controller
        self.request, self.db = request, self.controller.db
        self.site: Site = self.controller.site
        assert self.site.settings.web
        self.web = self.site.settings.web
        self._is_secure = self.web.base.startswith("https:")
        self.zone = times.zone_named(request.cookies.get("zone", ""))
        # `live.js` sets that cookie.
        self.runs_scripts = "zone" in request.cookies
        self.slow_parts: SlowParts = request.app.state.slow_parts
        self._failures: Failures = request.app.state.failures
        self._peer = request.client.host if request.client else ""
        trusted = self.web.proxy and self.web.proxy.is_at(self._peer)
        self._proxy = self.web.proxy if trusted else None

    @property
    def address(self) -> str:
        """The client's address. Behind a trusted proxy, it is the last in `X-Forwarded-For`.

        The proxy appends the address that it sees. Earlier entries come from the client and may be
        false.
        """
        said = self.request.headers.getlist("x-forwarded-for") if self._proxy else []
        return one_line(said[-1].rpartition(",")[2], 60) if said else self._peer

    @cached_property
    def user(self) -> User | None:
        header = self._proxy and self._proxy.user_header
        names = self.request.headers.getlist(header) if header else []
        if len(names) == 1 and names[0].strip():
            name = names[0].encode("latin-1").decode(errors="replace")
            name = one_line(name, 200)
            return self._user(name, in_console(self.site.settings, name), None)
        if secret := self.cookie(""):
            with self.db.read() as tx:
                session = access_tokens.find(tx, "session", secret)
                actor = access.holder_of(tx, self.site, session) if session else None
            return self._user(session.name, actor, session) if session and actor else None
        return None

    def _user(self, name: str, actor: Actor, session: Row[Any] | None) -> User:
        csrf = keys.mac(self.db.folder, "form", name, session and session.hash)
        return User(actor, csrf, session)

    def cookie(self, purpose: str) -> str:
        """The value of one of the console's cookies. The session's has the purpose ""."""
        return self.request.cookies.get(self._cookie_name(purpose), "")

    def set_cookie(self, response: Response, purpose: str, value: str, lasts: float) -> None:
        """It is SameSite=Lax, so that it comes with a link from a chat, or from the provider."""
        name = self._cookie_name(purpose)
        response.set_cookie(name, value, round(lasts), secure=self._is_secure, httponly=True)

    def _cookie_name(self, purpose: str) -> str:
        name = "__Host-remediator" if self._is_secure else "remediator"
        return f"{name}-{purpose}" if purpose else name

    def may(self, right: Right) -> Grant | None:
        """Where the signed-in user has a right, so that a page offers only what would work."""
        return grant_of(self.site, self.user.actor, right) if self.user else None

    def check_attempts(self) -> None:
        if self._failures.too_many(self.address):
            raise HTTPException(429, TOO_MANY, {"Retry-After": "60"})

    def wrong_secret(self, status: int, why: str, **headers: str) -> HTTPException:
        """Counts a wrong link or token against the client's address. Returns the error to raise."""
        self.check_attempts()
        self._failures.add(self.address)
        return HTTPException(status, why, headers)

    def show(self, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
        """An answer to a POST gives `follows`: the address from which it is kept up to date."""
        shared: dict[str, Any] = {"site": self.site, "request": self.request}
        shared |= {"person": self.user, "may": cache(self.may)}
        if self.request.method == "GET":
            path = self.request.scope["raw_path"].decode()
            shared["follows"] = path + query(self.request).rstrip("?")
        if self.user and (done := self.request.query_params.get("done")):
            with self.db.read() as tx:
                shared["said"] = sent_forms.said_to(tx, self.user.actor.name, done)
        with times.shown_in(self.zone):
            return HTMLResponse(templates.get_template(template).render(shared | values), status)


def see(path: str) -> RedirectResponse:
    return RedirectResponse(path, 303)


Anyone = Annotated[RequestContext, Depends(RequestContext)]


def _signed_in(context: Anyone) -> RequestContext:
    if context.user is None:
        raise HTTPException(401, "Sign in to see this.")
    return context


SignedIn = Annotated[RequestContext, Depends(_signed_in)]


def form_user(context: SignedIn, csrf: Annotated[str, Form()] = "") -> User:
    assert context.user
    if not keys.is_same(context.user.csrf, csrf):
        raise HTTPException(403, "That form is out of date. Load its page again.")
    return context.user


FormUser = Annotated[User, Depends(form_user)]
"""The signed-in user who sent a form with a valid CSRF token."""

_bearer = HTTPBearer(auto_error=False, description="Create a token with `remediate token NAME`.")


def _any_token(
    context: Anyone, given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> access.Token:
    why = "Send `Authorization: Bearer TOKEN`, with a valid token from `remediate token`."
    challenge = {"WWW-Authenticate": "Bearer"}
    if given is None:
        raise HTTPException(401, why, challenge)
    with context.db.read() as tx:
        row = access_tokens.find(tx, "token", given.credentials)
    if row is None:
        raise context.wrong_secret(401, why, **challenge)
    return access.Token.of(row)


_AnyToken = Annotated[access.Token, Depends(_any_token)]


def _token(context: Anyone, token: _AnyToken) -> access.Token:
    if token.alerts:
        raise HTTPException(403, "This token only sends alerts.")
    if token.operator and not token.actor(context.site).known:
        raise HTTPException(403, f"This token acts as {token.operator}, who is no longer listed.")
    return token


NEEDS_TOKEN = Depends(_token)
Token = Annotated[access.Token, NEEDS_TOKEN]
"""Any token but one for alerts."""


def _alert_token(token: _AnyToken) -> access.Token:
    if not token.alerts:
        why = "This token cannot send alerts. Make one with `remediate token NAME --alerts`."
        raise HTTPException(403, why)
    return token


AlertToken = Annotated[access.Token, Depends(_alert_token)]


def _operator(context: Anyone, token: Token) -> Actor:
    if not token.operator:
        why = "This token cannot act. Make one with `remediate token NAME --operator WHO`."
        raise HTTPException(403, why)
    return token.actor(context.site)


Operator = Annotated[Actor, Depends(_operator)]


def _token_view(context: Anyone, token: Token) -> Grant:
    return rights.viewable(context.site, token.actor(context.site))


TokenView = Annotated[Grant, Depends(_token_view)]
"""What the request's token may view."""


def _user_view(context: SignedIn) -> Grant:
    assert context.user
    return rights.viewable(context.site, context.user.actor)


UserView = Annotated[Grant, Depends(_user_view)]
"""What the signed-in user may view."""
