"""What a chat adds to the settings."""

from typing import Annotated, Any, NamedTuple

from remediator.model.values import like

ServerUrl = Annotated[
    str, like(r"https?://[^\s/@?#]+(/[^\s?#]*)?", "give a URL, as in https://chat.example.org")
]


class Key(NamedTuple):
    type: Any
    meaning: str
    """For the manual."""


class ChatKeys(NamedTuple):
    """Each goes under the chat's name."""

    login: Key
    """At the top of the settings."""
    place: Key
    """In a route."""
    user: Key
    """In an approver's entry."""
