"""What a chat adds to the settings."""

from typing import Annotated, Any, NamedTuple

from remediator.model.values import like

ServerUrl = Annotated[
    str, like(r"https?://[^\s/@?#]+(/[^\s?#]*)?", "give a URL, as in https://chat.example.org")
]


class Key(NamedTuple):
    type: Any
    meaning: str
    """The key's description in the manual."""


class ChatKeys(NamedTuple):
    """The three keys that a chat adds. Each is named after the chat, as in `slack:`."""

    login: Key
    """The key at the top level of the settings, which holds the bot's or app's tokens."""
    place: Key
    """The key in a route, which names a channel or room."""
    user: Key
    """The key in an approver's entry, which holds their user ID."""
