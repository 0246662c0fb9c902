"""Tells references to stores from mistakes, and from text that only looks like them."""

import re

from remediator.model.secret_stores import Stores
from remediator.model.secrets import is_in_store, pattern_for
from remediator.model.text import hint, nearest

STORE_NAME = r"[A-Za-z][A-Za-z0-9_-]*"
_OPENING = re.compile(rf"\$\{{({STORE_NAME}):(?![-=+?])")
"""The exceptions are a Unix shell's, as in `${NAME:-default}`."""
_POWERSHELL = {"env", "global", "local", "private", "script", "using", "variable", "function"}


def is_in_stores(text: str, stores: Stores) -> bool:
    return any(map(is_in_store, pattern_for(stores).findall(text)))


def unknown_stores(text: str, stores: Stores) -> list[str]:
    """The NAME of each `${NAME:` that begins no reference, and is not PowerShell's own."""
    literal = "\0".join(pattern_for(stores).split(text)[::2])
    names = _OPENING.findall(literal)
    return [x for x in names if x in stores.names or x.lower() not in {*_POWERSHELL, "file"}]


def mistake_in(text: str, stores: Stores) -> str | None:
    """What is wrong with the references in a value. It quotes no text that could be a password."""
    if "${" not in text:
        return None
    found = pattern_for(stores).findall(text)
    for name in filter(is_in_store, found):
        path = name.partition(":")[2]
        if path != path.strip() or not path.isprintable():
            return "the PATH in ${STORE:PATH} needs printable text, with no space at either end"
        if path.startswith("-"):
            return "the PATH in ${STORE:PATH} cannot begin with `-`, which would make it an option"
    is_whole = re.fullmatch(r"\$\{.*\}", text) and not found
    for name in unknown_stores(text, stores):
        if name in stores.names:
            return f"write ${{{name}:PATH}}, with a PATH that holds no brace and no other reference"
        if is_whole:
            return (
                f"`secrets` in the settings has no store named `{name}`{hint(name, stores.names)}"
            )
        if near := nearest(name, stores.names):
            return f"a ${{STORE:PATH}} in this value names no store; did you mean `{near}`?"
    if is_whole:
        return "a reference is ${NAME}, in letters, digits and _, or ${file:PATH} or ${STORE:PATH}"
    return None
