"""The types of keys that many files share. A number or a duration may still be a template."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from remediator.model.templates import is_template
from remediator.model.times import parse_duration

_DECIMAL = re.compile(r"[-+]?[0-9]{0,18}\.?[0-9]{1,18}([eE][-+]?[0-9]{1,2})?")


def _duration(value: Any) -> Any:
    if not is_template(value):
        parse_duration(value)
    return str(value)


def _number(value: Any) -> Any:
    if is_template(value) or type(value) in (int, float):
        return value
    if isinstance(value, str) and _DECIMAL.fullmatch(value):
        return float(value)
    raise ValueError(f"{value!r} is not a number; write digits alone, as in 1500 or 2.5")


def _names(value: Any) -> Any:
    if any(isinstance(name, str) and "," in name for name in listed(value)):
        raise ValueError("several names need brackets, as in [one, two]")
    return listed(value)


def like(pattern: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(advice)
        return text

    return AfterValidator(check)


def listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Duration = Annotated[str, BeforeValidator(_duration, json_schema_input_type=str | Literal[0])]
"""Read it with `templates.duration`."""
Number = Annotated[int | float | str, BeforeValidator(_number)]
"""Read it with `templates.number`."""
Names = Annotated[list[str], BeforeValidator(_names, json_schema_input_type=list[str] | str)]

Seconds = Annotated[float, BeforeValidator(parse_duration, json_schema_input_type=str)]
"""A duration that is never a template."""
