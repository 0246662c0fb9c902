"""The settings for where notices are sent, and for who may approve."""

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    create_model,
    model_validator,
)

from remediator import chats
from remediator.chats.keys import ChatKeys, Key
from remediator.model.base import Model
from remediator.model.notices import Severity
from remediator.model.plans import Risk
from remediator.model.secrets import Secret
from remediator.model.values import Names, listed

M = TypeVar("M", bound=Model)

CHATS: dict[str, ChatKeys] = {
    module.name: import_module(f"{chats.__name__}.{module.name}").KEYS
    for module in iter_modules(chats.__path__)
    if module.ispkg
}


def _with_chat_keys(key: Callable[[ChatKeys], Key]) -> Callable[[type[M]], type[M]]:
    """A decorator that adds an optional key to a model for each chat service, such as `slack`."""
    added: dict[str, Any] = {
        name: (key(keys).type | None, Field(None, description=key(keys).meaning))
        for name, keys in CHATS.items()
    }
    return lambda model: create_model(
        model.__name__, __base__=model, __module__=__name__, __doc__=model.__doc__, **added
    )


@_with_chat_keys(lambda keys: keys.place)
class Route(Model):
    """One destination for notices, and the filters that choose which notices it gets."""

    url: Secret | None = None
    """The apprise URL that the route sends to. A route has either `url` or the key of one chat
    service."""
    groups: Names | None = None
    """The route gets notices about a node only if the node is in one of these groups. If the key is
    left out, the route gets notices about all nodes."""
    severity: Severity = "info"
    """The lowest severity that the route gets: `info`, `warning` or `critical`."""

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if sum(getattr(self, key) is not None for key in ("url", *CHATS)) != 1:
            raise ValueError(f"give each entry exactly one of `url`, `{'`, `'.join(CHATS)}`")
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


@_with_chat_keys(lambda keys: keys.user)
class Approver(Model):
    os_user: str | None = None
    """The approver's operating-system account on the controller."""
    notify: Secret | None = None
    """An apprise URL that only this approver can read. Remediator sends links to it that answer
    requests in the approver's name."""
    max_risk: Risk = Risk.HIGH
    """The highest risk of a plan for which the approver may answer."""
    groups: Names | None = None
    """The approver may answer only for nodes in these groups. If the key is left out, the approver
    may answer for all nodes."""


def _no_duplicate_users(approvers: dict[str, Approver]) -> dict[str, Approver]:
    """Refuses two entries with the same user, who could otherwise count twice towards a quorum."""
    owners: dict[tuple[str, str], str] = {}
    for name, approver in approvers.items():
        for key in ("os_user", *CHATS):
            user = getattr(approver, key)
            if user and owners.setdefault((key, user.casefold()), name) != name:
                other = owners[key, user.casefold()]
                raise ValueError(f"{other} and {name} have the same `{key}`; list a person once")
    return approvers


Approvers = Annotated[dict[str, Approver], AfterValidator(_no_duplicate_users)]


@_with_chat_keys(lambda keys: keys.login)
class Notifying(Model):
    """The part of `Settings` that is about notices, approvers and chat services."""

    notify: Routes = []
    """[Where notices are sent](../how-to/send-notices.md#choose-who-is-told-what). Each entry is an
    apprise URL, or a route with the keys below."""
    approvers: Approvers = {}
    """[The people who may approve](../how-to/set-up-approvals.md#name-the-approvers), with one
    entry for each person. If none is listed, anyone who can run `remediate` may approve."""

    @property
    def routes(self) -> list[Route]:
        """The entries of `notify`, with each plain URL converted to a `Route`."""
        return [Route(url=each) if isinstance(each, Secret) else each for each in self.notify]
