"""Who is asking or answering: a terminal's user, a chat's user, or someone in the console."""

import getpass
import os
from dataclasses import dataclass

from remediator.config.settings import Settings
from remediator.model.text import one_line


@dataclass(frozen=True)
class Actor:
    name: str
    """The person's key under `approvers`, or else the user name or id that they answered with."""
    via: str
    known: bool = True
    """False if the site lists approvers and this person is not one of them."""


def at_terminal(settings: Settings, via: str = "terminal") -> Actor:
    """The person who runs this command. Under `sudo -u`, that is the person who ran `sudo`."""
    user = os.environ.get("SUDO_USER") or getpass.getuser()
    for name, approver in settings.approvers.items():
        if (approver.os_user or "").casefold() == user.casefold():
            return Actor(name, via)
    return Actor(user, via, known=not settings.approvers)


def in_chat(settings: Settings, chat: str, user_id: str) -> Actor:
    """Anyone can be in a channel, so a chat user counts only if `approvers` names them."""
    for name, approver in settings.approvers.items():
        if getattr(approver, chat) == user_id:
            return Actor(name, chat)
    return Actor(one_line(user_id, 255), chat, known=False)


def in_console(settings: Settings, name: str) -> Actor:
    """The signed-in person. Only ASCII case is ignored: Unicode folding could confuse two names."""
    for key in (name, *settings.approvers):
        if key in settings.approvers and key.encode().lower() == name.encode().lower():
            return Actor(key, "console")
    return Actor(name, "console", known=not settings.approvers)
