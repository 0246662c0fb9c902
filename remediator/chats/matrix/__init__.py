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
    """The URL of the bot's homeserver."""
    token: Secret
    """The bot's access token."""


KEYS = ChatKeys(
    login=Key(MatrixBot, "[The Matrix bot](../how-to/send-notices.md#matrix) that posts notices."),
    place=Key(_Room, "The address or ID of the Matrix room to post in."),
    user=Key(_User, "The approver's Matrix user ID."),
)
