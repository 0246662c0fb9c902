"""The Jinja environment, set up so that each failure names what failed."""

from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

from jinja2 import StrictUndefined, TemplateSyntaxError, Undefined, nodes
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import missing

from remediator.model.template_faults import Fault, kind_of, no_such, quoted, reworded, syntax_fault
from remediator.model.template_filters import FILTERS, plain_data


class Missing(StrictUndefined):
    __slots__ = ()

    def __init__(
        self, hint: str | None = None, obj: Any = missing, name: Any = None, exc: Any = None
    ) -> None:
        super().__init__(hint, obj, name, Fault)

    @property
    def _undefined_message(self) -> str:
        hint, owner, name = self._undefined_hint, self._undefined_obj, self._undefined_name
        if hint and "unsafe" in hint:
            return f"{quoted(name)} cannot be used in a template"
        if hint:
            return "the list is empty" if "empty" in hint else "a value that it needs is missing"
        return f"{quoted(name)} has no value" if owner is missing else no_such(owner, name)


class _Environment(ImmutableSandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        # Otherwise `thing.items` would be the dict's method, even if the dict has that key.
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)

    def call(self, context: Context, method: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not callable(method):
            raise Fault(f"{kind_of(method)} cannot be called; remove the ()")
        try:
            return super().call(context, method, *args, **kwargs)
        except (TypeError, ValueError, LookupError, AttributeError):
            name = getattr(method, "__name__", "").removeprefix("safe_")
            raise Fault(f"`{name}()` cannot take {_kinds(args, kwargs) or 'nothing'}") from None

    def parse(self, source: str, *args: Any, **kwargs: Any) -> nodes.Template:
        try:
            return super().parse(source, *args, **kwargs)
        except TemplateSyntaxError as error:
            raise TemplateSyntaxError(syntax_fault(error, source), error.lineno) from None
        except (RecursionError, ValueError):
            raise TemplateSyntaxError("it is nested too deeply, or is too long", 1) from None


def _kinds(args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
    """The kinds of a call's arguments. A missing one raises its own, better, message."""
    for each in (*args, *kwargs.values()):
        if isinstance(each, Undefined):
            str(each)
    named = (f"{kind_of(x)} as `{name}`" for name, x in kwargs.items() if name[0] != "_")
    return " and ".join([*map(kind_of, args), *named])


def _explaining(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    # Jinja gives some filters its own state as their first argument.
    first = 1 if hasattr(function, "jinja_pass_arg") else 0

    @wraps(function)
    def explained(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except Fault:
            raise
        except Exception as error:  # A filter can raise whatever Python does.
            value, given = _kinds(args[first : first + 1], {}), _kinds(args[first + 1 :], kwargs)
            cause = f"`{name}` cannot take {value}" + (f" with {given}" if given else "")
            raise Fault(f"{cause}: {why}" if (why := reworded(error)) else cause) from None

    return explained


def _printed(value: Any) -> Any:
    """Keeps Python's `None`, and the address of a Python object, out of a rendered text."""
    if value is None:
        return ""
    return plain_data(value) if callable(value) or isinstance(value, Iterator) else value


environment = _Environment(undefined=Missing, keep_trailing_newline=True, finalize=_printed)
environment.filters = {
    name: _explaining(name, function) for name, function in (environment.filters | FILTERS).items()
}
