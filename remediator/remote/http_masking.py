"""Hides the secrets that a web server repeats in its answer, in the spellings of the web."""

import json
import re
from collections.abc import Iterator, Mapping
from html import escape
from typing import Any


class Masking:
    def __init__(self, secrets: Mapping[str, str]) -> None:
        """`secrets` gives the text of each secret by its name."""
        marks = {part: f"${{{name}}}" for name, text in secrets.items() for part in _parts(text)}
        # Longest first, since one secret may contain another.
        texts = sorted(filter(None, marks), key=len, reverse=True)
        self._marks = [marks[text] for text in texts]
        self._pattern = re.compile("|".join(f"({''.join(map(_spellings, x))})" for x in texts))

    def text(self, text: str) -> str:
        if not self._marks:
            return text
        return self._pattern.sub(lambda found: self._marks[(found.lastindex or 1) - 1], text)

    def data(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.data(item) for item in value]
        written = value if isinstance(value, str) else json.dumps(value)
        return value if (masked := self.text(written)) == written else masked


def _parts(secret: str) -> Iterator[str]:
    """The secret, and what a server sees of one that is a whole URL or a whole credential."""
    yield secret.strip()
    if found := re.fullmatch(r"(?:https?://[^/?]+/?|(?:Bearer|Basic|Token) )(.{8,})", secret, re.I):
        yield found[1]


def _spellings(character: str) -> str:
    """A pattern for the character as it is, and as a URL, JSON or HTML writes it."""
    if character.isascii() and character.isalnum():
        return character
    units = character.encode("utf-16-be", "replace").hex(" ", 2).split()
    escaped = [
        "".join(f"%{byte:02x}" for byte in character.encode(errors="replace")),
        "".join(f"\\u{unit}" for unit in units),
        *(f"&#{ord(character)};", f"&#x{ord(character):x};", escape(character)),
        *(json.dumps(character)[1:-1], f"\\{character}", "+" if character == " " else character),
    ]
    spellings = sorted({*escaped, character}, key=len, reverse=True)
    return f"(?i:{'|'.join(map(re.escape, spellings))})"
