"""The settings for where notices are sent, and for who may approve."""

import re
from base64 import b64decode
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    PlainValidator,
    model_validator,
)

from remediator.chats.keys import ServerUrl
from remediator.config.chat_keys import CHATS, with_chat_keys
from remediator.config.people import Approvers
from remediator.model.base import Model
from remediator.model.errors import UserError
from remediator.model.notices import Severity
from remediator.model.secrets import Secret
from remediator.model.values import Names, listed


class ServiceNow(Model):
    """A ServiceNow instance, in which each incident gets a ticket."""

    url: ServerUrl
    """The instance, as in `https://example.service-now.com`."""
    username: str
    """An account that may create, read and update incidents, as the role `itil` may."""
    password: Secret
    """The account's password."""
    fields: dict[str, str] = {}
    """Further fields of each new ticket, such as `assignment_group`, `caller_id` or `urgency`."""
    close_fields: dict[str, str] = {}
    """Further fields to set when a ticket is resolved."""
    fixed_code: str = "Solution provided"
    """The ticket's `close_code` if Remediator made a change and verified that it worked."""
    other_code: str = "No resolution provided"
    """The ticket's `close_code` if the incident closed in any other way."""


class Webhook(Model):
    """A URL that gets each notice as signed JSON."""

    url: Secret
    """The `http://` or `https://` URL to post to."""
    secret: Secret
    """The key that signs each request: 24 to 64 random bytes in Base64, which may follow
    `whsec_`."""

    def revealed(self) -> tuple[str, bytes]:
        """The URL and the key. Raises `UserError` if either cannot be used."""
        url, key = self.url.reveal().strip(), _key_in(self.secret.reveal())
        if not re.fullmatch(r"https?://[^\s/]\S*", url):
            raise _UnusableWebhook("the webhook's `url` must begin with https:// or http://")
        if not 24 <= len(key) <= 64:
            raise _UnusableWebhook(
                "the webhook's `secret` must be 24 to 64 bytes in Base64;"
                " make one with `openssl rand -base64 32`"
            )
        return url, key

    def fault(self) -> str | None:
        """For `check`, which reports a secret that cannot be looked up together with the others."""
        try:
            self.revealed()
        except UserError as error:
            return str(error) if isinstance(error, _UnusableWebhook) else None
        return None


class _UnusableWebhook(UserError):
    pass


def _key_in(secret: str) -> bytes:
    text = "".join(secret.split()).removeprefix("whsec_")
    try:
        return b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        return b""


_PLACES = ("url", *CHATS, "servicenow", "webhook")


@with_chat_keys(lambda keys: keys.place)
class Route(Model):
    """One destination for notices, and the filters that choose which notices it gets."""

    url: Secret | None = None
    """The apprise URL that the route sends to. A route has just one of `url`, `servicenow`,
    `webhook` and the keys of the chat services."""
    servicenow: ServiceNow | None = None
    """[The instance](../how-to/open-tickets-in-servicenow.md) in which the route keeps a ticket for
    each incident."""
    webhook: Webhook | None = None
    """[The URL](../how-to/send-a-webhook.md) to which the route posts signed JSON."""
    name: str | None = None
    """A name by which `policy.escalate` can ask this route. The route then gets only the requests
    that are escalated to it and what follows them, unless it also sets `severity`."""
    groups: Names | None = None
    """The route gets notices about a node only if the node is in one of these groups. If the key is
    left out, the route gets notices about all nodes."""
    severity: Severity = "info"
    """The lowest severity that the route gets: `info`, `warning` or `critical`."""

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if sum(getattr(self, key) is not None for key in _PLACES) != 1:
            raise ValueError(f"give each entry exactly one of `{'`, `'.join(_PLACES)}`")
        return self

    @property
    def chat(self) -> str | None:
        return next((name for name in CHATS if getattr(self, name)), None)


def _entry(value: Any) -> Route | Secret:
    """Validates a mapping as a route and anything else as a URL, so that errors name only one."""
    return (Route if isinstance(value, dict | Route) else Secret).model_validate(value)


_Entry = Annotated[Route | Secret, PlainValidator(_entry, json_schema_input_type=Route | str)]
Routes = Annotated[
    list[_Entry], BeforeValidator(listed, json_schema_input_type=list[Route | str] | Route | str)
]


@with_chat_keys(lambda keys: keys.login)
class Notifying(Model):
    """The part of `Settings` that is about notices, approvers and chat services."""

    notify: Routes = []
    """[Where notices are sent](../how-to/send-notices.md#choose-who-is-told-what). Each entry is an
    apprise URL, or a route with the keys below."""
    approvers: Approvers = {}
    """[The people who may approve](../how-to/set-up-approvals.md#name-the-approvers), with one
    entry for each person. If none is listed, anyone who can run `remediate` may approve."""
    contact_groups: dict[str, Names] = {}
    """Names that each stand for several approvers when a request is
    [escalated](../how-to/escalate-a-request.md), as in `{managers: [head-of-it, deputy]}`."""

    def people_in(self, names: Iterable[str]) -> list[str]:
        """The approvers that these names stand for. A route's name stands for nobody."""
        named = (x for name in names for x in (name, *self.contact_groups.get(name, [])))
        return [name for name in dict.fromkeys(named) if name in self.approvers]

    @property
    def routes(self) -> list[Route]:
        """The entries of `notify`, with each plain URL converted to a `Route`."""
        return [Route(url=each) if isinstance(each, Secret) else each for each in self.notify]
