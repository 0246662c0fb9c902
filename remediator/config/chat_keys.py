"""The keys that each chat service adds to the settings."""

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import Any, TypeVar

from pydantic import (
    Field,
    create_model,
)

from remediator import chats
from remediator.chats.keys import ChatKeys, Key
from remediator.model.base import Model

M = TypeVar("M", bound=Model)

CHATS: dict[str, ChatKeys] = {
    module.name: import_module(f"{chats.__name__}.{module.name}").KEYS
    for module in iter_modules(chats.__path__)
    if module.ispkg
}


def with_chat_keys(key: Callable[[ChatKeys], Key]) -> Callable[[type[M]], type[M]]:
    """A decorator that adds an optional key to a model for each chat service, such as `slack`."""
    added: dict[str, Any] = {
        name: (key(keys).type | None, Field(None, description=key(keys).meaning))
        for name, keys in CHATS.items()
    }
    return lambda model: create_model(
        model.__name__, __base__=model, __module__=model.__module__, __doc__=model.__doc__, **added
    )
