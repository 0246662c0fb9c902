"""A chat that is a folder of files."""

from pathlib import Path
from typing import Annotated

from remediator.chats.keys import ChatKeys, Key
from remediator.model.base import Model
from remediator.model.values import like


class Spool(Model):
    folder: Path
    """Where messages are left, and answers found."""


KEYS = ChatKeys(
    login=Key(Spool, "The pagers' spool."),
    place=Key(str, "A team's name."),
    user=Key(Annotated[str, like(r"\d+", "give the pager's number")], "Their pager's number."),
)
