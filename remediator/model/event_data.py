"""An event's named values, read from its XML in the same way for a live log and for an export.

The text is searched rather than parsed, because Windows writes characters that XML forbids.
"""

import re
from html import unescape

from remediator.model.text import printable

VALUE_LIMIT = 4000
"""The most characters kept of each value."""

_CONTENT = r"[^<>]*+>(?:(?<=/>)|([^<]*+)</)"
_NAMED = re.compile(r"""<(?:Complex)?Data\s+Name=(["'])(?>([^<>]*?)\1)""" + _CONTENT)
_INNERMOST = re.compile(
    r"""<(?:[\w.-]++:)?([\w.-]++)(?:(?<=[<:]Data)\s+Name=(["'])(?>([^<>]*?)\2))?""" + _CONTENT
)


def named_values(body: str) -> dict[str, str]:
    """The values in `body`, which is the part of an event's XML that follows `</System>`.

    EventData names a value with an attribute, and UserData with the innermost element's own name.
    A name that is repeated, as an array's is, gets one line for each value.
    """
    if (start := body.find("<UserData")) >= 0:
        found = _INNERMOST.findall(body, start + 1)
        pairs = [(name or element, text) for element, _, name, text in found]
    elif "Name=" in body:
        pairs = [(name, text) for _, name, text in _NAMED.findall(body)]
    else:
        return {}
    values: dict[str, str] = {}
    for name, text in pairs:
        # Event Viewer indents its XML even inside an empty element.
        name, text = _plain(name), "" if text.isspace() else _plain(text)
        if name in values:
            text = f"{values[name]}\n{text}"
        values[name] = text if len(text) <= VALUE_LIMIT else text[:VALUE_LIMIT] + " [cut]"
    return values


def _plain(text: str) -> str:
    return printable(unescape(text))
