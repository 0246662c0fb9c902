"""Matrix's keys in the settings."""

from typing import Annotated

from remediator.chats.keys import Key, Keys, Server
from remediator.model.base import Model
from remediator.syntax.secrets import Secret
from remediator.syntax.values import like

_Room = Annotated[
    str, like(r"#[^\s:]+:\S+|!\S+", "give a room's address or ID, as in '#ops:example.org'")
]
_User = Annotated[
    str, like(r"@[^\s:]+:\S+", "give the whole user ID, as in '@postmaster:example.org'")
]


class MatrixAccount(Model):
    homeserver: Server
    """Its server's URL."""
    token: Secret
    """Its access token."""


KEYS = Keys(
    account=Key(MatrixAccount, "[The Matrix account](chat.md#matrix)."),
    place=Key(_Room, "A room's address or ID."),
    member=Key(_User, "Their user ID."),
)
