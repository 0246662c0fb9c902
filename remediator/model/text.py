"""Helpers that make text from nodes and users safe to store and show, and that word messages."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

# Control characters could drive a terminal, and databases refuse NUL and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    if text.isprintable():  # Most text is, and this test is much quicker than the search.
        return text
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def clip(text: str, limit: int) -> str:
    """At most `limit` characters, with any cut marked."""
    return text if len(text) <= limit else text[: max(limit - 6, 0)] + " [cut]"


def one_line(text: str, limit: int = 300) -> str:
    return clip(printable(" ".join(text.split())), limit)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def format_size(size: int) -> str:
    if size < 2**10:
        return counted(size, "byte")
    return f"{size / 2**10:.0f} KB" if size < 2**20 else f"{size / 2**20:,.1f} MB"


def nearest(word: str, choices: Iterable[str]) -> str | None:
    folded = {choice.casefold(): choice for choice in choices}
    near = get_close_matches(word.casefold()[:100], folded, n=1)
    return folded[near[0]] if near else None


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a sentence that offers the nearest choice. Empty if none is near."""
    near = nearest(word, choices)
    return f"; did you mean `{near}`?" if near else ""


def hint(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown `word`: the closest choice, or the list of choices."""
    names = sorted(choices)
    if near := suggestion(word, names):
        return near
    if not names:
        return "; there are none"
    return f"; there are: {', '.join(names[:30])}{', ...' if names[30:] else ''}"
