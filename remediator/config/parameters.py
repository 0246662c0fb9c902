"""Whether a value suits the type that an action or probe declares for it."""

from typing import Any

from remediator.actions.declaration import Parameter
from remediator.config.document import BOOLEANS, Document, Place
from remediator.model.secrets import is_reference
from remediator.model.times import parse_duration


def resolve_boolean(document: Document, place: Place, parameter: Parameter, value: Any) -> Any:
    """Converts an unquoted yes, no, on or off to a boolean if the parameter's type is boolean."""
    word = document.ambiguous.pop(tuple(place), None)
    return BOOLEANS[word.lower()] if word and parameter.type == "boolean" else value


def type_mismatch(parameter: Parameter, value: Any) -> str | None:
    """None if the value suits the parameter. Otherwise a phrase such as "needs a number"."""
    if value is None or is_reference(value):
        return None
    try:
        match parameter.type:
            case "boolean" if not isinstance(value, bool):
                return "needs true or false, without quotes"
            case "map" if not isinstance(value, dict):
                return "needs keys and values"
            case "list" if isinstance(value, dict):
                return "needs a list"
            case "string" if isinstance(value, dict | list):
                return "needs text"
            case "number":
                float(str(value))
            case "duration":
                parse_duration(value)
    except ValueError:
        return "needs a number" if parameter.type == "number" else "needs a duration, such as 30s"
    return None
