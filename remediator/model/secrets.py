"""Secrets written as `${NAME}` or `${file:PATH}`. They are not looked up until they are needed."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import RootModel

from remediator.model.errors import UserError
from remediator.model.files import UnreadableFile, read_text
from remediator.model.references import MARK, Reference

REFERENCE = re.compile(r"\$\{(file:[^}\0]+|[A-Za-z_]\w*)\}")


def look_up(name: str) -> str:
    if name.startswith("file:"):
        path = Path(name.removeprefix("file:"))
        try:
            return read_text(path).rstrip("\n")
        except UnreadableFile as error:
            raise UserError(f"the secret in {path}: {error.cause}") from None
    if name not in os.environ:
        raise UserError(f"the environment variable {name} is not set")
    return os.environ[name]


def expand(text: str) -> str:
    return REFERENCE.sub(lambda found: look_up(found[1]), text)


def anchored(text: str, root: Path) -> str:
    """Makes the path in each `${file:PATH}` absolute, so that the working folder does not
    matter."""

    def anchor(found: re.Match[str]) -> str:
        kind, _, path = found[1].partition(":")
        return f"${{{kind}:{root / path.strip()}}}" if path else found[0]

    return REFERENCE.sub(anchor, text)


class Secret(RootModel[str], frozen=True):
    """A setting that is read only when it is used. The loader makes its file paths absolute."""

    def reveal(self) -> str:
        return expand(self.root)

    def __repr__(self) -> str:
        return self.root if REFERENCE.fullmatch(self.root) else "<secret>"

    __str__ = __repr__


def reference(text: str) -> Reference:
    """Makes a `Reference` from a var's text. The text must come from the site's own files."""
    return Reference(REFERENCE.split(text))


def is_reference(value: Any) -> bool:
    return isinstance(value, Reference)


def names_in(value: Any) -> Iterator[str]:
    if is_reference(value):
        yield from value[MARK][1::2]
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from names_in(item)


def secrets_of(variables: Mapping[str, Any], needed_by: Any) -> dict[str, str]:
    """Looks up the secrets that `needed_by` refers to.

    Only secrets named in the node's own vars are read, so data from a node cannot request others.
    """
    names = set(names_in(needed_by))
    if unknown := names - set(names_in(dict(variables))):
        raise UserError(f"${{{min(unknown)}}} is not among this node's vars")
    return {name: look_up(name) for name in names}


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
