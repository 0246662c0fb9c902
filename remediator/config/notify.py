"""The settings that say who is told, where, and who may answer."""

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


def _with_each_chats(key: Callable[[ChatKeys], Key]) -> Callable[[type[M]], type[M]]:
    """Gives a model an optional key for each chat, under the chat's name."""
    added: dict[str, Any] = {
        name: (key(keys).type | None, Field(None, description=key(keys).meaning))
        for name, keys in CHATS.items()
    }
    return lambda model: create_model(
        model.__name__, __base__=model, __module__=__name__, __doc__=model.__doc__, **added
    )


@_with_each_chats(lambda keys: keys.place)
class Route(Model):
    """One place that notices go to, and which of them do."""

    url: Secret | None = None
    """An apprise URL. A route has this or one chat's key."""
    groups: Names | None = None
    """It takes notices about nodes in these. Absent: all."""
    severity: Severity = "info"
    """The lowest that it takes: `info`, `warning` or `critical`."""

    @model_validator(mode="after")
    def _has_one_place(self) -> Self:
        if sum(getattr(self, key) is not None for key in ("url", *CHATS)) != 1:
            raise ValueError(f"give each entry exactly one of `url`, `{'`, `'.join(CHATS)}`")
        return self

    @property
    def chat(self) -> str | None:
        return next((name for name in CHATS if getattr(self, name)), None)


def _entry(value: Any) -> Route | Secret:
    """Chosen by its shape, so that an error speaks of the one that was meant."""
    return (Route if isinstance(value, dict | Route) else Secret).model_validate(value)


_Entry = Annotated[Route | Secret, PlainValidator(_entry, json_schema_input_type=Route | str)]
Routes = Annotated[
    list[_Entry], BeforeValidator(listed, json_schema_input_type=list[Route | str] | Route | str)
]


@_with_each_chats(lambda keys: keys.user)
class Approver(Model):
    os_user: str | None = None
    """Their account on the controller."""
    notify: Secret | None = None
    """An address that only they read: it is sent links that answer in their name."""
    max_risk: Risk = Risk.HIGH
    """The highest risk that they may answer."""
    groups: Names | None = None
    """They answer only for nodes in these. Absent: all."""


def _one_entry_a_person(approvers: dict[str, Approver]) -> dict[str, Approver]:
    """Else one person could be two of a quorum."""
    owners: dict[tuple[str, str], str] = {}
    for name, approver in approvers.items():
        for key in ("os_user", *CHATS):
            user = getattr(approver, key)
            if user and owners.setdefault((key, user.casefold()), name) != name:
                other = owners[key, user.casefold()]
                raise ValueError(f"{other} and {name} have the same `{key}`; list a person once")
    return approvers


Approvers = Annotated[dict[str, Approver], AfterValidator(_one_entry_a_person)]


@_with_each_chats(lambda keys: keys.login)
class Notifying(Model):
    """A base of `Settings`."""

    notify: Routes = []
    """[Where notices go](chat.md#routes). Each is an apprise URL, or a route with the keys
    below."""
    approvers: Approvers = {}
    """[One entry a person](approvals.md#approvers). With none, whoever runs the command may
    approve."""

    @property
    def routes(self) -> list[Route]:
        """`notify`, with each bare URL as the route that it stands for."""
        return [Route(url=each) if isinstance(each, Secret) else each for each in self.notify]
