"""Reads JSON from a node or a web server into data that can be stored."""

import json
import math
import re
from typing import Any

DEEPEST = 32
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def parse_json(text: str) -> Any:
    """Raises ValueError with a reason that quotes none of the text."""
    try:
        value = json.loads(text.removeprefix("\ufeff"))
    except json.JSONDecodeError as error:
        where = f"from line {error.lineno}, column {error.colno}"
        raise ValueError(f"it is not JSON {where}" if text.strip() else "it is empty") from None
    except RecursionError:
        raise ValueError(f"it is nested more than {DEEPEST} deep") from None
    except ValueError:
        raise ValueError("it holds a number that is too large") from None
    return _storable(value, 0)


def _storable(value: Any, depth: int) -> Any:
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("it holds a number that is too large, or NaN")
    if not isinstance(value, dict | list):
        return value
    if depth == DEEPEST:
        raise ValueError(f"it is nested more than {DEEPEST} deep")
    if isinstance(value, list):
        return [_storable(item, depth + 1) for item in value]
    return {_storable(key, 0): _storable(item, depth + 1) for key, item in value.items()}
