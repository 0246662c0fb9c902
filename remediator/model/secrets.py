"""Secrets written as `${NAME}`, `${file:PATH}` or `${STORE:PATH}`. They are not looked up until
they are needed."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import PrivateAttr, RootModel, WrapValidator

from remediator.model.errors import UserError
from remediator.model.files import UnreadableFile, read_text
from remediator.model.references import MARK, Reference
from remediator.model.secret_stores import NO_STORES, Stores


@cache
def _pattern(stores: frozenset[str]) -> re.Pattern[str]:
    stored = "".join(rf"|{re.escape(name)}:[^{{}}\0]+" for name in sorted(stores))
    return re.compile(rf"\$\{{(file:[^}}\0]+|[A-Za-z_]\w*{stored})\}}")


def pattern_for(stores: Stores) -> re.Pattern[str]:
    """Matches a reference. `${env:PATH}` is only text, unless the site has a store named `env`."""
    return _pattern(stores.names)


REFERENCE = pattern_for(NO_STORES)
"""Matches the references that need no store."""


def is_in_store(name: str) -> bool:
    return ":" in name and not name.startswith("file:")


def look_up(name: str, stores: Stores = NO_STORES, max_age: float | None = None) -> str:
    """This may wait for a store. Do not pass `stores` in a transaction or under a shared lock."""
    if is_in_store(name):
        return stores.look_up(name, max_age)
    if name.startswith("file:"):
        path = Path(name.removeprefix("file:"))
        try:
            return read_text(path).rstrip("\n")
        except UnreadableFile as error:
            raise UserError(f"the secret in {path}: {error.cause}") from None
    if name not in os.environ:
        raise UserError(f"the environment variable {name} is not set")
    return os.environ[name]


def expand(text: str, stores: Stores = NO_STORES, max_age: float | None = None) -> str:
    return pattern_for(stores).sub(lambda found: look_up(found[1], stores, max_age), text)


def anchored(text: str, root: Path) -> str:
    """Makes the path in each `${file:PATH}` absolute, so that the working folder does not
    matter."""

    def anchor(found: re.Match[str]) -> str:
        kind, _, path = found[1].partition(":")
        return f"${{{kind}:{root / path.strip()}}}" if path else found[0]

    return REFERENCE.sub(anchor, text)


class Secret(RootModel[str], frozen=True, defer_build=True):
    """A setting that is read only when it is used. The loader makes its file paths absolute."""

    _stores: Stores = PrivateAttr(default=NO_STORES)

    @classmethod
    def of_site(cls, text: str, stores: Stores) -> Self:
        """The text must come from the site's own files."""
        secret = cls(text)
        secret._stores = stores
        return secret

    @property
    def in_stores(self) -> list[str]:
        """The STORE:PATH of each part that a store holds."""
        return [*filter(is_in_store, pattern_for(self._stores).findall(self.root))]

    def reveal(self) -> str:
        """This may wait for a store, so do not call it in a transaction or under a shared lock."""
        return expand(self.root, self._stores)

    def reread(self, max_age: float | None) -> str:
        """Like `reveal`, but a store is asked again if its answer is older than `max_age`."""
        return expand(self.root, self._stores, max_age) if self.in_stores else self.reveal()

    def forget(self) -> None:
        """Have the next use ask the store, whatever is cached."""
        for name in self.in_stores:
            self._stores.forget(name)

    def __eq__(self, other: object) -> bool:
        # Not by `_stores`, since a reload makes the old and the new one lead to the same stores.
        is_alike = type(other) is type(self) and other.root == self.root
        return is_alike and isinstance(other, Secret) and other.in_stores == self.in_stores

    def __hash__(self) -> int:
        return hash(self.root)

    def __repr__(self) -> str:
        return self.root if pattern_for(self._stores).fullmatch(self.root) else "<secret>"

    __str__ = __repr__


class StoredName(str):
    """A user name that a store holds. It is shown and recorded as its reference."""

    secret: Secret


UserName = Annotated[
    str, WrapValidator(lambda value, read: value if isinstance(value, StoredName) else read(value))
]
"""Read it with `name_to_send`."""


def stored_name(text: str, stores: Stores) -> StoredName:
    name = StoredName(text)
    name.secret = Secret.of_site(text, stores)
    return name


def is_unset(name: object) -> bool:
    """Whether this user name should have been read when the site was loaded, and could not be."""
    return not isinstance(name, StoredName) and bool(REFERENCE.search(str(name)))


def name_to_send(name: str, max_age: float | None = None) -> str:
    return name.secret.reread(max_age) if isinstance(name, StoredName) else name


def reference(text: str, stores: Stores = NO_STORES) -> Reference:
    """Makes a `Reference` from a var's text. The text must come from the site's own files."""
    return Reference(pattern_for(stores).split(text), stores)


def is_reference(value: Any) -> bool:
    return isinstance(value, Reference)


_CONTAINERS = (dict, list)


def _references_in(value: Any) -> Iterator[Reference]:
    if is_reference(value):
        yield value
    elif isinstance(value, _CONTAINERS):
        for item in value.values() if isinstance(value, dict) else value:
            if isinstance(item, _CONTAINERS):
                yield from _references_in(item)


def names_in(value: Any) -> Iterator[str]:
    return (name for each in _references_in(value) for name in each[MARK][1::2])


def secrets_of(variables: Mapping[str, Any], needed_by: Any) -> dict[str, str]:
    """Looks up the secrets that `needed_by` refers to.

    Only secrets named in the node's own vars are read, so data from a node cannot request others.
    """
    names = set(names_in(needed_by))
    own = {name: x.stores for x in _references_in(dict(variables)) for name in names_in(x)}
    if unknown := names - own.keys():
        raise UserError(f"${{{min(unknown)}}} is not among this node's vars")
    return {name: look_up(name, own[name]) for name in sorted(names)}


def reveal(value: Any, secrets: Mapping[str, str]) -> Any:
    """The value with each reference replaced by its text from `secrets`."""
    if is_reference(value):
        return "".join(secrets[part] if at % 2 else part for at, part in enumerate(value[MARK]))
    if isinstance(value, dict):
        return {key: reveal(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [reveal(item, secrets) for item in value]
    return value


def conceal(value: Any) -> Any:
    """The value as people see it, with each reference spelt `${NAME}`."""
    return reveal(value, {name: f"${{{name}}}" for name in names_in(value)})
