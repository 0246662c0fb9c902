"""The filters that Jinja lacks, with the names and arguments that Ansible gives them."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from jinja2 import Undefined

from remediator.model.json_data import parse_json
from remediator.model.template_faults import Fault, kind_of, quoted

PLACEHOLDER = re.compile(r"(\0[0-9]{39}\0)")
"""What a template sees in place of a secret."""
REGEX_SECONDS = 1.0
"""A node chooses the text, and some texts would keep an innocent pattern busy for years."""


def plain_data(value: Any) -> Any:
    """Converts a result to plain data. `| map` is lazy, and a list can hide an undefined name."""
    if isinstance(value, Undefined):
        return str(value)  # Raises, unless it comes from an `if` with no `else`.
    if isinstance(value, dict):
        return {str(key): plain_data(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [plain_data(item) for item in value]
    if callable(value):
        raise Fault("it names a method; call it with ()")
    return value


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str | int | float | Undefined):
        raise Fault(f"`{name}` needs text, not {kind_of(value)}")
    if PLACEHOLDER.search(text := str(value)):
        raise Fault(f"`{name}` was given a secret; a secret can only be passed whole")
    return text


def from_json(value: Any) -> Any:
    try:
        return parse_json(_text("from_json", value))
    except ValueError as error:
        raise Fault(f"`from_json` cannot read the text: {error}") from None


def to_json(
    value: Any, *, indent: int | None = None, sort_keys: bool = False, ensure_ascii: bool = True
) -> str:
    data = plain_data(value)
    text = json.dumps(data, indent=indent, sort_keys=sort_keys, ensure_ascii=ensure_ascii)
    # A secret is put in later, when a quote in it could no longer be escaped.
    if PLACEHOLDER.search(text.replace(r"\u0000", "\0")):
        raise Fault("`to_json` was given a secret; pass the map itself, without `to_json`")
    return text


def to_bool(value: Any) -> bool:
    if value is None or isinstance(value, bool | float):
        return value == 1
    return _text("bool", value).strip().lower() in ("true", "yes", "on", "1")


def _as_typed(text: str) -> str:
    r"""Jinja reads '\1' and '\b' as control characters. Ansible does not, and nobody means them."""
    return re.sub("[\x01-\x07]", lambda found: f"\\{ord(found[0])}", text).replace("\b", r"\b")


def compiled(name: str, pattern: Any, ignorecase: bool = False, multiline: bool = False) -> Any:
    import regex  # It has a timeout, which `re` lacks. Few commands need it.

    text = _as_typed(_text(name, pattern))
    try:
        return regex.compile(text, (regex.I if ignorecase else 0) | (regex.M if multiline else 0))
    except regex.error as error:
        raise Fault(f"{quoted(text)} is not a regular expression: {error}") from None


@contextmanager
def _matching(name: str) -> Iterator[None]:
    import regex

    try:
        yield
    except TimeoutError:
        raise Fault(f"`{name}` gave up after {REGEX_SECONDS:g}s; simplify its pattern") from None
    except (IndexError, regex.error):
        raise Fault(
            f"`{name}` was given a group that its pattern lacks, or a stray backslash"
        ) from None


def regex_search(
    value: Any, regex: str, *groups: str, ignorecase: bool = False, multiline: bool = False
) -> Any:
    wanted: list[str | int] = []
    for group in groups:
        if not (named := re.fullmatch(r"\\(?:g<(\w+)>|(\d+))", _as_typed(str(group)))):
            raise Fault(r"`regex_search` takes groups such as '\\1' or '\\g<name>'")
        wanted.append(int(name) if (name := named[1] or named[2]).isdecimal() else name)
    pattern = compiled("regex_search", regex, ignorecase, multiline)
    with _matching("regex_search"):
        found = pattern.search(_text("regex_search", value), timeout=REGEX_SECONDS)
        if not found:
            return None
        return [found[group] for group in wanted] if wanted else found[0]


def regex_findall(
    value: Any, regex: str, multiline: bool = False, ignorecase: bool = False
) -> list[Any]:
    pattern = compiled("regex_findall", regex, ignorecase, multiline)
    with _matching("regex_findall"):
        found = pattern.findall(_text("regex_findall", value), timeout=REGEX_SECONDS)
    return [list(each) if isinstance(each, tuple) else each for each in found]


def regex_replace(
    value: Any,
    pattern: str = "",
    replacement: str = "",
    ignorecase: bool = False,
    multiline: bool = False,
    count: int = 0,
) -> str:
    name = "regex_replace"
    text, new = _text(name, value), _as_typed(_text(name, replacement))
    with _matching(name):
        search = compiled(name, pattern, ignorecase, multiline)
        return str(search.sub(new, text, count=count, timeout=REGEX_SECONDS))


FILTERS: dict[str, Callable[..., Any]] = {
    "from_json": from_json,
    "to_json": to_json,
    "bool": to_bool,
    "regex_search": regex_search,
    "regex_findall": regex_findall,
    "regex_replace": regex_replace,
}
