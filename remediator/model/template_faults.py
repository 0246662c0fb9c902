"""Says why a template failed, in an administrator's words.

Python's own messages are never passed on. A known one is reworded, and any other is replaced.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from jinja2 import TemplateSyntaxError, UndefinedError

from remediator.model.text import counted, nearest, one_line

TEXT, NUMBER, LIST, MAP, TRUTH = "text", "a number", "a list", "a map", "true or false"
LAZY = "a selection that has not been through `| list`"
METHOD = "a method without its ()"
_KINDS = {
    **dict.fromkeys(["str", "Markup"], TEXT),
    **dict.fromkeys(["int", "float", "complex"], NUMBER),
    **dict.fromkeys(["list", "tuple", "range", "_GroupTuple"], LIST),
    **dict.fromkeys(["dict", "Reference", "Event"], MAP),
    **dict.fromkeys(["generator", "reversed", "list_reverseiterator"], LAZY),
    **dict.fromkeys(["dict_keys", "dict_values", "dict_items"], LAZY),
    **dict.fromkeys(["builtin_function_or_method", "method", "function"], METHOD),
    **dict.fromkeys(["Missing", "Undefined"], "a missing value"),
    "bool": TRUTH,
    "NoneType": "an empty value",
}
_KEYS_SHOWN = 30


class Fault(UndefinedError):
    """A failure whose message is already in plain words."""


def kind_of(value: Any) -> str:
    return _kind(type(value).__name__)


def _kind(type_name: str) -> str:
    return _KINDS.get(type_name, "a value of another kind")


def quoted(name: Any) -> str:
    return f"`{one_line(str(name), 60)}`"


def no_such(owner: Any, name: Any) -> str:
    """Why `owner` has no field or item called `name`."""
    if not isinstance(name, str | int):
        return f"{kind_of(name)} cannot be the name of a field or the number of an item"
    if is_dataclass(owner):
        owner = {each.name: None for each in fields(owner)}
    if isinstance(owner, Mapping):
        return f"there is no {quoted(name)}{_keys(str(name), owner)}"
    kind = kind_of(owner)
    if isinstance(name, int) and kind in (LIST, TEXT):
        what, unit = ("list", "item") if kind == LIST else ("text", "character")
        return f"the {what} has {counted(len(owner), unit)}, so there is no [{name}]"
    if isinstance(name, int):
        return f"{kind} has no item [{name}]"
    remedy = {
        LIST: "; choose one of its items first, as with [0]",
        TEXT: "; if the text is JSON, put it through `| from_json` first",
    }
    return f"{kind} has no field {quoted(name)}{remedy.get(kind, '')}"


def _keys(name: str, keys: Iterable[Any]) -> str:
    names = sorted(one_line(str(key), 60) for key in keys)
    if not names:
        return ", nor any other name"
    more = f" and {len(names) - _KEYS_SHOWN:,} more" if names[_KEYS_SHOWN:] else ""
    near = nearest(name, names[:200])
    guess = f" (did you mean `{near}`?)" if near else ""
    return f"{guess}; there are: {', '.join(names[:_KEYS_SHOWN])}{more}"


def mismatch(sign: str, left: str, right: str) -> str:
    """Why an operator cannot take values of these two kinds."""
    verb = "compare" if sign[0] in "<>" else "combine"
    remedy = ""
    if TEXT in (left, right) and {left, right} <= {TEXT, NUMBER}:
        remedy = "; `| int` or `| float` makes a number of text"
        remedy += ", and `~` joins anything as text" if sign == "+" else ""
    return f"`{sign}` cannot {verb} {left} with {right}{remedy}"


NUMBER_IN_TEXT = "`in` can look only for text in text"
_REWORDED: dict[str, Callable[..., str]] = {
    r"'(..?)' not supported between instances of '(\w+)' and '(\w+)'": (
        lambda sign, left, right: mismatch(sign, _kind(left), _kind(right))
    ),
    r"unsupported operand type\(s\) for ([^ :]+)[^:]*: '(\w+)' and '(\w+)'": (
        lambda sign, left, right: mismatch(sign, _kind(left), _kind(right))
    ),
    r'can only concatenate (\w+) \(not "(\w+)"\)': (
        lambda left, right: mismatch("+", _kind(left), _kind(right))
    ),
    r"can't multiply sequence by non-int of type '(\w+)'": (
        lambda right: f"`*` cannot combine text or a list with {_kind(right)}"
    ),
    r"not all arguments converted": lambda: mismatch("%", TEXT, NUMBER),
    r"bad operand type for unary (.): '(\w+)'": (
        lambda sign, value: f"`{sign}` needs a number, not {_kind(value)}"
    ),
    r"'in <string>' requires string as left operand, not '?(\w+)": (
        lambda value: f"{NUMBER_IN_TEXT}, not for {_kind(value)}"
    ),
    r"(?:argument of type )?'(\w+)' (?:object )?is not (?:a container|iterable|subscript)": (
        lambda value: f"a list is needed, not {_kind(value)}"
    ),
    r"unhashable type: '(\w+)'": lambda value: f"{_kind(value)} cannot be the key of a map",
    r"slice indices must be": lambda: "the ends of a range such as [1:3] must be whole numbers",
    r"No (filter|test) named '([^']*)'": lambda what, name: f"there is no {what} {quoted(name)}",
}


def reworded(error: BaseException) -> str | None:
    """The cause of an error from evaluating a template, or None if it is not a known one."""
    if isinstance(error, Fault):
        return str(error.message)
    if isinstance(error, TemplateSyntaxError):
        return syntax_fault(error, error.source or "")
    if isinstance(error, UndefinedError):
        return "an `if` without an `else` gave no value"
    if isinstance(error, ZeroDivisionError):
        return "it divides by zero"
    if isinstance(error, OverflowError | MemoryError):
        return "a number or a list in it is too large"
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    for pattern, words in _REWORDED.items():
        if found := re.match(pattern, str(error)):
            return words(*found.groups())
    return None


_OTHER_LANGUAGES = {
    r"\s-(?:eq|ne|gt|ge|lt|le)\s": "compare with ==, !=, >, >=, < or <=",
    r"&&|\|\||\s-(?:and|or|not)\s|!(?!=)": "write `and`, `or` and `not`",
    r"\$\w": "a name takes no `$`",
    r"(?<![=!<>])=(?!=)": "compare with `==`",
}


def syntax_fault(error: TemplateSyntaxError, source: str) -> str:
    said = str(error.message)
    if re.search(r"escape|Unicode character|at end of string", said):
        return r"a backslash in quotes starts an escape; write it twice, as in 'C:\\Users'"
    if known := re.match(r"No (filter|test) named '([^']*)'", said):
        return f"there is no {known[1]} {quoted(known[2])}"
    said = re.sub(r"'?end of print statement'?", "'}}'", said)
    said = re.sub(r"'?end of statement block'?", "'%}'", said)
    said = re.sub(r"unexpected char (.+) at \d+", r"unexpected \1", said)
    said = said.replace("expected token", "expected").removesuffix(".")
    code = re.sub(r"""'[^']*'|"[^"]*"|\([^()]*=[^()]*\)""", "", source)
    code = " ".join(re.findall(r"\{\{.*?\}\}", code, re.DOTALL))
    habit = next((text for sign, text in _OTHER_LANGUAGES.items() if re.search(sign, code)), None)
    return f"{said}; {habit}" if habit else said
