"""Reads one YAML file into a model. A field's type decides how an unquoted value is read."""

import os
import re
from collections.abc import Sequence
from copy import copy
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from remediator.config.problems import Problem, SiteError, short
from remediator.config.secret_syntax import is_in_stores, mistake_in
from remediator.config.yaml_reader import NO_BREAK, Item, read_tree
from remediator.model.errors import UserError
from remediator.model.references import MARK
from remediator.model.secret_stores import NO_STORES, Stores
from remediator.model.secrets import (
    REFERENCE,
    Secret,
    anchored,
    expand,
    pattern_for,
    reference,
    stored_name,
)
from remediator.model.text import hint, nearest

Place = Sequence[str | int]
"""The keys and indexes that lead to a value."""
M = TypeVar("M", bound=BaseModel)

BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"-?[0-9]{1,18}(\.[0-9]+)?")
_INVENTORY_SECTIONS = ("defaults", "nodes", "groups", "import")
_EXPECTED = {
    "model_type": "needs keys and values, as in `key: value`",
    "dict_type": "needs keys and values, as in `key: value`",
    "list_type": "needs a list, as in [a, b] or lines that start with `- `",
    "string_type": "needs text; if it holds a colon or starts with a bracket, put it in quotes",
    "path_type": "needs the path of one file or folder",
    "int_parsing": "needs a whole number",
    "int_type": "needs a whole number",
    "int_from_float": "needs a whole number",
    "bool_parsing": "needs true or false",
    "bool_type": "needs true or false",
    "too_short": "is empty",
    "missing": "is missing",
}


def infer_scalar(text: str) -> bool | int | float | str:
    """Converts unquoted text to a boolean or a number if no spelling is lost.

    For example, 0123, 1.10 and 22:00 stay text.
    """
    if text.lower() in ("true", "false"):
        return BOOLEANS[text.lower()]
    if _NUMBER.fullmatch(text):
        number = float(text) if "." in text else int(text)
        if str(number) == text:
            return number
    return text


@cache
def _options(annotation: Any) -> tuple[Any, ...]:
    if get_origin(annotation) is Annotated:
        return _options(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return tuple(option for part in get_args(annotation) for option in _options(part))
    return (annotation,)


@cache
def _keys(option: Any) -> dict[str, Any] | None:
    """A model's keys and their types, or None if `option` is not a model."""
    if isinstance(option, type) and issubclass(option, BaseModel) and option is not Secret:
        option.model_rebuild()
        return {
            field.alias or name: field.annotation for name, field in option.model_fields.items()
        }
    return None


def _inside(options: tuple[Any, ...], container: type) -> Any:
    """The type of the values in the list or dict among `options`, or None if there is none."""
    return next((get_args(each)[-1] for each in options if get_origin(each) is container), None)


def _is_one_word(options: tuple[Any, ...], place: Place) -> bool:
    is_word = Secret in options or Path in options or place[-1:] in (("username",), ("os_user",))
    is_argument = place[:1] == ("secrets",) and "command" in place[2:]
    return is_word and not is_argument


class _Type(NamedTuple):
    """What a field's type allows. It is worked out once, and not for each value."""

    options: tuple[Any, ...]
    keys: dict[str, Any] | None
    entry: Any
    """The type of a dict's values."""
    element: Any
    """The type of a list's items."""
    words: tuple[Any, ...]
    """The values of a `Literal` that is the first option."""


@cache
def _type_of(annotation: Any) -> _Type:
    options = _options(annotation)
    keys = next((keys for keys in map(_keys, options) if keys is not None), None)
    words = get_args(options[0]) if get_origin(options[0]) is Literal else ()
    return _Type(options, keys, _inside(options, dict), _inside(options, list), words)


class Document:
    """One YAML file. Each mistake that is found in it is added to `problems`.

    `${...}` is recognised only if `root` is given. Paths are then relative to `root`. With `text`,
    the file is not read.
    """

    def __init__(
        self,
        path: Path,
        problems: list[Problem],
        root: Path | None = None,
        stores: Stores = NO_STORES,
        text: str | None = None,
    ) -> None:
        self.path, self.problems, self.root, self.stores = path, problems, root, stores
        self.references: list[tuple[int, str]] = []
        """The line and text of each value whose `${...}` is not looked up until it is used."""
        self.looked_up: set[str] = set()
        """The name in each `${...}` that was looked up while the file was read."""
        self.ambiguous: dict[tuple[str | int, ...], str] = {}
        """Each unquoted yes, no, on or off whose type is not known yet, by its place."""
        self._reported: set[tuple[str | int, ...]] = set()
        try:
            self.tree = read_tree(path, problems, text)
        except SiteError as error:
            problems += error.problems
            self.tree = Item(1, "")
            self._reported.add(())

    def reporting_to(self, problems: list[Problem]) -> "Document":
        """The same file, with its mistakes going to another list."""
        other = copy(self)
        other.problems, other._reported = problems, set(self._reported)
        other.ambiguous = dict(self.ambiguous)
        return other

    def find(self, place: Place) -> tuple[Item, list[str | int]]:
        """The deepest item that exists on the way to `place`, and the keys that lead to it."""
        item, walked = self.tree, []
        for step in place:
            if isinstance(item.value, dict) and step in item.value:
                item = item.value[str(step)]
            elif isinstance(item.value, list) and isinstance(step, int):
                item = item.value[step]
            elif step == 0:  # A single value counts as a list of one.
                continue
            else:
                break
            walked.append(step)
        return item, walked

    def has(self, *place: str | int) -> bool:
        return len(self.find(place)[1]) == len(place)

    def at(self, *place: str | int) -> str:
        return f"{short(self.path)}:{self.find(place)[0].line}"

    def report(self, place: Place, cause: str) -> None:
        self._reported.add(tuple(place))
        self.problems.append(Problem(self.path, self.find(place)[0].line, cause))

    def report_ambiguous(self) -> None:
        """Reports each unquoted yes, no, on or off that is still in `ambiguous`."""
        for place, word in self.ambiguous.items():
            truth = str(BOOLEANS[word.lower()]).lower()
            cause = f"`{word}` could be a boolean or text; write {truth}, or '{word}' in quotes"
            self.report(place, cause)

    def load(self, model: type[M]) -> M | None:
        return self.validate(model, self.data(model))

    def data(self, model: type[BaseModel]) -> Any:
        return self._convert(self.tree, model, ())

    def validate(self, model: type[M], data: Any, *places: Place) -> M | None:
        """Returns the model, or reports the errors and returns None.

        `places` are the parts of the file that `data` was merged from. An error is reported at the
        first of them that has the bad key.
        """
        if () in self._reported:
            return None
        try:
            return model.model_validate(data)
        except ValidationError as failure:
            for error in failure.errors(include_url=False):
                if error["type"] != "extra_forbidden":
                    tried = [(*base, *error["loc"]) for base in places or [()]]
                    top = len(error["loc"][1:])
                    found = (each for each in tried if self.has(*each[: len(each) - top]))
                    self._report_error(next(found, tried[0]), error)
            return None

    def _report_error(self, place: tuple[str | int, ...], error: ErrorDetails) -> None:
        item, walked = self.find(place)
        if place in self._reported or (error["type"] != "missing" and (*walked,) in self._reported):
            return
        if error["type"] == "value_error":
            cause = ": " + error["msg"].removeprefix("Value error, ")
            if self.root and isinstance(item.value, str) and REFERENCE.search(item.value):
                cause = cause.replace(repr(error["input"]), item.value)
        elif item.empty and error["type"] != "missing":
            cause = " has no value; if the value starts with #, put it in quotes"
        else:
            said = error["msg"].replace("Input should", "should", 1)
            cause = " " + _EXPECTED.get(error["type"], said)
        names = [
            key for key in (place if error["type"] == "missing" else walked) if str(key) == key
        ]
        text = f"`{names[-1]}`{cause}" if names else f"the file{cause}".removeprefix("the file: ")
        self.problems.append(Problem(self.path, item.line, text))

    def _convert(self, item: Item, annotation: Any, place: tuple[str | int, ...]) -> Any:
        options, keys, entry, element, words = _type_of(annotation)
        if item.empty:
            if NoneType in options and element and place[-1] in ("groups", "nodes", "playbooks"):
                self.report(
                    place, f"`{place[-1]}` is empty; add a name, or remove the key to match all"
                )
            if NoneType in options:
                return None
            return {} if keys is not None or entry else [] if element else None
        if isinstance(item.value, list):
            inner = element or (Any if Any in options else str)
            return [self._convert(x, inner, (*place, at)) for at, x in enumerate(item.value)]
        if element and not (entry and isinstance(item.value, dict)):
            return self._convert(item, element, place)
        if isinstance(item.value, str):
            return self._scalar(item, item.value, options, words, place)
        if MARK in item.value:
            self.report(
                (*place, MARK), f"the key `{MARK}` is reserved; write ${{NAME}} for a secret"
            )
            return {}
        if keys is None:
            inner = entry or (Any if Any in options else str)
            return {key: self._convert(x, inner, (*place, key)) for key, x in item.value.items()}
        for key in item.value.keys() - keys.keys():
            self._unknown(key, item.value[key], keys, place)
        return {
            key: self._convert(x, keys[key], (*place, key)) if key in keys else None
            for key, x in item.value.items()
        }

    def _unknown(self, key: str, item: Item, keys: dict[str, Any], place: Place) -> None:
        near = nearest(key, keys)
        if "\N{NO-BREAK SPACE}" in key:
            cause = NO_BREAK
        elif not re.fullmatch(r"[\w .-]{1,40}", key) or (item.empty and not near):
            # Do not quote the key: it may be the end of a password, as in {password: one,two}.
            cause = (
                "unknown key; a key needs a colon and a space after it, "
                "and a value with a comma needs quotes inside { }"
            )
        else:
            cause = f"unknown key `{key}`{hint(key, keys)}"
            self._reported.add((*place, near or key))
        self.report((*place, key), cause)

    def _scalar(
        self, item: Item, text: str, options: tuple[Any, ...], words: tuple[Any, ...], place: Place
    ) -> Any:
        if item.style == '"' and not text.isprintable() and _is_one_word(options, place):
            cause = "a backslash inside double quotes starts an escape (\\t is a tab)"
            self.report(place, f"{cause}; put the value in single quotes")
        if self.root and (mistake := mistake_in(text, self.stores)):
            self.report(place, mistake)
            return None
        if self.root and "${" in text and pattern_for(self.stores).search(text):
            text = anchored(text, self.root)
            if is_in_stores(text, self.stores):
                return self._from_store(item, text, options, place)
            if Secret in options or Any in options:
                self.references.append((item.line, text))
                return text if Secret in options else reference(text)
            self.looked_up.update(REFERENCE.findall(text))
            try:
                text = expand(text)
            except UserError as error:
                if place[-1:] == ("username",):  # Like a password, only a logon needs it.
                    self.references.append((item.line, text))
                else:
                    self.report(place, str(error))
                return text
        if Path in options and text in get_args(options[0]):  # A word such as `ca: system`.
            return text
        if Path in options and text.isprintable():
            return (self.root or self.path.parent) / os.path.expanduser(text)  # noqa: PTH111 (never raises)
        if Path in options:
            return None
        if Any in options:
            if not item.style and text.lower() in ("yes", "no", "on", "off"):
                self.ambiguous[tuple(place)] = text
            return text if item.style else infer_scalar(text)
        if words:
            return text.lower() if text.lower() in words else text
        # pydantic converts text to a number or a boolean, unless the key also accepts text.
        return infer_scalar(text) if str in options and {int, float} & set(options) else text

    def _from_store(self, item: Item, text: str, options: tuple[Any, ...], place: Place) -> Any:
        """No store is asked here, so that a site loads, and can be paused, while one is down."""
        if place[:1] == ("secrets",):
            why = "a store's own settings cannot come from a store"
        elif Secret in options or Any in options or self._is_logon_name(place):
            self.references.append((item.line, text))
            if Secret in options:
                return Secret.of_site(text, self.stores)
            return (reference if Any in options else stored_name)(text, self.stores)
        else:
            why = "this key is read when the site is loaded, which never waits for a store"
        self.report(place, f"{why}; write the value out, or use ${{NAME}} or ${{file:PATH}}")
        return None

    def _is_logon_name(self, place: Place) -> bool:
        """Whether this is the `username` of an inventory file."""
        return place[-1:] == ("username",) and place[0] in _INVENTORY_SECTIONS
