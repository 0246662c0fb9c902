"""A chat that is a folder of files."""

from pathlib import Path
from typing import Annotated

from remediator.chats.keys import Key, Keys
from remediator.model.base import Model
from remediator.syntax.values import like


class Spool(Model):
    folder: Path
    """Where messages are left, and answers found."""


KEYS = Keys(
    account=Key(Spool, "The pagers' spool."),
    place=Key(str, "A team's name."),
    member=Key(Annotated[str, like(r"\d+", "give the pager's number")], "Their pager's number."),
)
