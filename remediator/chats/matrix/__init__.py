"""Matrix's keys in the settings."""

from typing import Annotated

from remediator.chats.keys import ChatKeys, Key, ServerUrl
from remediator.model.base import Model
from remediator.model.secrets import Secret
from remediator.model.values import like

_Room = Annotated[
    str, like(r"#[^\s:]+:\S+|!\S+", "give a room's address or ID, as in '#ops:example.org'")
]
_User = Annotated[
    str, like(r"@[^\s:]+:\S+", "give the whole user ID, as in '@postmaster:example.org'")
]


class MatrixBot(Model):
    homeserver: ServerUrl
    """Its server's URL."""
    token: Secret
    """Its access token."""


KEYS = ChatKeys(
    login=Key(MatrixBot, "[The Matrix account](chat.md#matrix)."),
    place=Key(_Room, "A room's address or ID."),
    user=Key(_User, "Their user ID."),
)
