"""Templates and expressions in playbooks. What they produce is never rendered again."""

import math
import re
import uuid
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NoReturn

from remediator.model.errors import UserError
from remediator.model.references import Reference
from remediator.model.secrets import conceal, is_in_store, is_reference, look_up, names_in, reveal
from remediator.model.template_faults import Fault, reworded
from remediator.model.template_filters import PLACEHOLDER, plain_data
from remediator.model.template_sandbox import environment as environment
from remediator.model.text import one_line, printable
from remediator.model.times import parse_duration

Context = Mapping[str, Any]
Evaluator = Callable[[Any, Context], Any]
"""Evaluates a key's value. Raises TemplateError if the result has the wrong type for the key."""

_WHOLE = re.compile(r"\{\{((?:(?!\}\}).)*)\}\}", re.DOTALL)
_JINJAS_WORDS = {"true", "false", "none", "not", "self"}


class TemplateError(UserError):
    pass


class NeedsStore(TemplateError):
    """Conditions and thresholds are worked out in transactions, which never wait for a store."""

    def __init__(self, source: Any, name: str) -> None:
        super().__init__(
            f"{_shown(str(source))} needs the value of ${{{name}}}, but a secret from a store can"
            " only be passed to an action or a probe; use ${NAME} or ${file:PATH} for this var"
        )


class _Unseen:
    """What a condition gets for a secret in a store. It is defined and true, and no more."""

    def __init__(self, name: str, wanted: list[str]) -> None:
        self._name, self._wanted = name, wanted

    def _refuse(self, *_: object) -> NoReturn:
        self._wanted.append(self._name)
        raise Fault("it needs the value of a secret")

    def __bool__(self) -> bool:
        return True

    def __getattr__(self, name: str) -> Any:
        if hasattr(str, name):
            self._refuse()
        raise AttributeError(name)

    __eq__ = __lt__ = __gt__ = __le__ = __ge__ = __add__ = __radd__ = _refuse
    __repr__ = __len__ = __contains__ = __getitem__ = __int__ = __float__ = _refuse


@cache
def _expression(source: str) -> Callable[[Context], Any]:
    return environment.compile_expression(source, undefined_to_none=False)


@cache
def _template(source: str) -> Callable[[Context], Any]:
    if whole := _WHOLE.fullmatch(source):
        return _expression(whole[1])
    return environment.from_string(source).render


@cache
def _truth(source: str) -> Callable[[Context], Any]:
    whole = _WHOLE.fullmatch(source.strip())
    return _expression(whole[1] if whole else source)


def _run(compile: Callable[[str], Callable[[Context], Any]], source: str, context: Context) -> Any:
    try:
        return plain_data(compile(source)(context))
    except Exception as error:  # An expression can raise whatever its operators do.
        cause = reworded(error) or "one of its values does not suit what is done with it"
        if "incident" in _words(source) and "incident" not in context:
            cause += " (a run by hand has no incident)"
        elif "alert" in _words(source) and "incident" in context and "alert" not in context:
            cause += " (no alert started this run)"
        raise TemplateError(f"{_shown(source)} cannot be worked out: {cause}") from None


def _shown(source: str) -> str:
    return f"`{one_line(source, 200)}`"


def is_template(value: Any) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value)


@cache
def _words(source: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", source))


def _placeholder() -> str:
    """A random placeholder that a template sees in place of a secret.

    It contains no name that a filter could change into another secret's. It is used for only one
    rendering, so no input data can contain it.
    """
    return f"\0{uuid.uuid4().int:039}\0"


def _with_references(value: Any, names: Mapping[str, str]) -> Any:
    """Converts each string that contains a placeholder from `names` back into a reference."""
    if isinstance(value, dict):
        return {key: _with_references(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_references(item, names) for item in value]
    if not isinstance(value, str):
        return value
    parts = [""]
    for piece in PLACEHOLDER.split(value):
        if piece in names:
            parts += [names[piece], ""]
        else:
            parts[-1] += piece
    return Reference(parts) if len(parts) > 1 else value


@cache
def _only_name(source: str) -> str | None:
    """The var that a template such as `{{ limit }}` stands for."""
    found = re.fullmatch(r"\{\{ *([A-Za-z_][A-Za-z0-9_]*) *\}\}", source)
    return found[1] if found and found[1].lower() not in _JINJAS_WORDS else None


def _render(source: str, context: Context) -> Any:
    # Most templates are of this kind, and a large site renders them for every node.
    if (var := _only_name(source)) and type(value := context.get(var)) in (str, int, float, bool):
        return value
    placeholders = {name: _placeholder() for name in set(names_in(context))}
    try:
        result = _run(_template, source, reveal(context, placeholders))
    except TemplateError as error:
        cause = str(error)
        for name, text in placeholders.items():
            cause = cause.replace(printable(text), f"${{{name}}}")
        raise TemplateError(cause) from None
    if not placeholders:
        return result
    result = _with_references(result, {text: name for name, text in placeholders.items()})
    left = repr(result)
    for name, text in placeholders.items():
        if text.strip("\0") in left:
            raise TemplateError(
                f"{_shown(source)} alters ${{{name}}}; a secret can only be passed whole"
            )
    return result


def render(value: Any, context: Context) -> Any:
    """Renders every template in a value.

    `"{{ x }}"` alone keeps the type of x, and a reference to a secret stays a reference.
    """
    if is_template(value):
        return _render(value, context)
    if isinstance(value, dict) and not is_reference(value):
        return {key: render(item, context) for key, item in value.items()}
    if isinstance(value, list):
        return [render(item, context) for item in value]
    return value


def braced(expression: str) -> str:
    """The expression inside `{{ }}`. A `when` or `where` may be written with or without them."""
    text = expression.strip()
    return text if _WHOLE.fullmatch(text) else f"{{{{ {text} }}}}"


def _stored(value: Any) -> str | None:
    return next(filter(is_in_store, names_in(value)), None)


def _with_unseen(value: Any, wanted: list[str]) -> Any:
    if not (name := _stored(value)):
        return value
    if is_reference(value):
        return _Unseen(name, wanted)
    if isinstance(value, dict):
        return {key: _with_unseen(item, wanted) for key, item in value.items()}
    return [_with_unseen(item, wanted) for item in value]


def holds(expression: str, context: Context) -> bool:
    """Evaluates a `when` or `where`. It may see secrets, because only a boolean comes out."""
    wanted: list[str] = []
    read = _with_unseen({key: context[key] for key in _words(expression) & context.keys()}, wanted)
    secrets = {name: look_up(name) for name in set(names_in(read))}
    try:
        return bool(_run(_truth, expression, reveal(read, secrets) if secrets else read))
    except TemplateError:
        if wanted:
            raise NeedsStore(expression, wanted[0]) from None
        if not secrets:
            raise
    # That message could quote a part of a secret, so find the fault again without the secrets.
    hidden = ", ".join(f"${{{name}}}" for name in sorted(secrets))
    try:
        _run(_truth, expression, conceal(read))
    except TemplateError as error:
        raise TemplateError(f"{error} (tried without the value of {hidden})") from None
    raise TemplateError(f"{_shown(expression)} cannot be worked out with the value of {hidden}")


def plain(value: Any, context: Context) -> Any:
    """Renders a value that the controller itself uses, such as a threshold, with secrets
    revealed."""
    rendered = render(value, context)
    if stored := _stored(rendered):
        raise NeedsStore(value, stored)
    return reveal(rendered, {name: look_up(name) for name in names_in(rendered)})


def number(value: Any, context: Context) -> float:
    rendered = plain(value, context)
    try:
        if math.isfinite(result := float(str(rendered))):
            return result
    except ValueError:
        pass
    raise TemplateError(f"{value} is not a number")


def duration(value: Any, context: Context) -> float:
    rendered = plain(value, context)
    try:
        return parse_duration(rendered)
    except ValueError as error:
        # Quote the template instead of its result, which may have come from a secret.
        raise TemplateError(str(error).replace(repr(rendered), str(value), 1)) from None


def count(value: Any, context: Context) -> int:
    result = number(value, context)
    if result < 1 or result % 1:
        raise TemplateError(f"{value} is not a whole number above 0")
    return int(result)


def interval(value: Any, context: Context) -> float:
    if not (seconds := duration(value, context)):
        raise TemplateError(f"{value} must be more than 0")
    return seconds


def text_for(validate: Callable[[str], str]) -> Evaluator:
    """Makes an evaluator that renders text and passes it to `validate`, which raises ValueError."""

    def read(value: Any, context: Context) -> str:
        text = str(plain(value, context))
        try:
            return validate(text)
        except ValueError as error:
            raise TemplateError(str(error)) from None

    return read
