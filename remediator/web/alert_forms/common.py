"""What every form shares: the limits, text and times, and reading each alert by itself."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ValidationError,
    WrapValidator,
)

from remediator.model.alerts import Alert
from remediator.model.base import canonical, sha256
from remediator.model.json_data import parse_json
from remediator.model.text import clip, one_line, printable

LARGEST_DELIVERY = 16 * 2**20
MOST_ALERTS = 10_000
MOST_LABELS = 100
LONGEST_TEXT = 2048
"""Zabbix allows as much in the name of a problem."""

_EARLIEST, _LATEST = datetime(1970, 1, 2, tzinfo=UTC), datetime(3000, 1, 1, tzinfo=UTC)


class Unreadable(Exception):
    """Nothing can be taken from a delivery. The text says why."""


@dataclass
class Delivery:
    alerts: list[Alert] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    """A sentence for each alert that cannot be read."""
    truncated: int = 0
    """How many alerts the sender says that it left out."""


class Form(BaseModel):
    """One alert as a sender writes it."""

    def as_alert(self) -> Alert:
        raise NotImplementedError


def parse(body: bytes) -> Any:
    try:
        return parse_json(body.decode(json.detect_encoding(body)))
    except UnicodeDecodeError:
        raise Unreadable(
            "The body is not UTF-8. In Windows PowerShell, add"
            " -ContentType 'application/json; charset=utf-8'."
        ) from None
    except ValueError as error:
        raise Unreadable(f"The body cannot be read, because {error}.") from None


def read_each(form: type[Form], items: list[Any], truncated: int = 0) -> Delivery:
    """One alert that cannot be read must not lose the others, as the sender never splits them."""
    if len(items) > MOST_ALERTS:
        raise Unreadable(f"A request may have {MOST_ALERTS:,} alerts at most. Send smaller groups.")
    delivery = Delivery(truncated=truncated)
    for number, item in enumerate(items, 1):
        try:
            delivery.alerts.append(form.model_validate(item).as_alert())
        except ValidationError as error:
            delivery.refused.append(f"Alert {number}: {first_fault(error)}")
    return delivery


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    where = one_line(".".join(map(str, fault["loc"])), 60)
    if fault["type"] == "missing":
        return f"`{where}` is missing."
    why = "Input should be a JSON object" if fault["type"] == "model_type" else fault["msg"]
    why = why.removeprefix("Value error, ").replace("Input should", "it should").rstrip(".?")
    return (f"`{where}`: {why}" if where else why) + ("?" if fault["msg"][-1] == "?" else ".")


def id_of(name: str, labels: Mapping[str, str]) -> str:
    return sha256(canonical([name, labels]))[:16]


def _as_text(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, int | float) else value


def _whole(text: str) -> str:
    # A label that was cut short could name another service or file, so it is refused instead.
    if len(text) > LONGEST_TEXT:
        raise ValueError(f"it has more than {LONGEST_TEXT:,} characters")
    return printable(text)


def _not_empty(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text.strip()


def _labels(given: Any) -> Any:
    if not isinstance(given, dict):
        return {} if given is None else given
    if len(given) > MOST_LABELS:
        raise ValueError(f"there are more than {MOST_LABELS}")
    return {name: value for name, value in given.items() if value is not None}


def _annotations(given: Any) -> Any:
    """They only describe the alert, so too much of them is cut and not refused."""
    if not isinstance(given, dict):
        return {} if given is None else given
    return {
        clip(name, LONGEST_TEXT): clip(x if isinstance(x, str) else json.dumps(x), LONGEST_TEXT)
        for name, x in list(given.items())[:MOST_LABELS]
        if x is not None
    }


def _time(given: Any, validate: Any) -> datetime | None:
    try:
        time: datetime | None = validate(given or None)
        if time is None or time < _LATEST:
            # Go writes the year 1 for a time that is not set.
            return time if time and time >= _EARLIEST else None
    except ValidationError:
        pass
    raise ValueError("give a time with its zone, as in 2030-01-31T22:00:00Z, or Unix time")


def seconds(time: datetime | None) -> float | None:
    return time.timestamp() if time else None


Text = Annotated[str, BeforeValidator(_as_text), AfterValidator(_whole)]
Name = Annotated[Text, AfterValidator(_not_empty)]
Labels = Annotated[dict[Text, Text], BeforeValidator(_labels)]
Annotations = Annotated[dict[Text, Text], BeforeValidator(_annotations)]
Time = Annotated[AwareDatetime | None, WrapValidator(_time)]
