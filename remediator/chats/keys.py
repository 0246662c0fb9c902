"""What a chat adds to the settings."""

from typing import Annotated, Any, NamedTuple

from remediator.syntax.values import like

Server = Annotated[
    str, like(r"https?://[^\s/@?#]+(/[^\s?#]*)?", "give a URL, as in https://chat.example.org")
]


class Key(NamedTuple):
    type: Any
    meaning: str
    """For the manual."""


class Keys(NamedTuple):
    """Each goes under the chat's name."""

    account: Key
    """At the top of the settings."""
    place: Key
    """In a route."""
    member: Key
    """In an approver's entry."""
