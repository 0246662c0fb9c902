"""Who is asking or answering: a terminal's user, a chat's user, or someone in the console."""

import getpass
import os
from dataclasses import dataclass

from remediator.config.settings import Settings
from remediator.model.text import one_line


@dataclass(frozen=True)
class Actor:
    name: str
    """Their key under `approvers`, or else the account that they answered from."""
    via: str
    known: bool = True
    """False where the site lists approvers and the account is none of theirs."""


def at_terminal(settings: Settings, via: str = "terminal") -> Actor:
    """Whoever runs this command, as through `sudo -u` to the account that owns the state."""
    user = os.environ.get("SUDO_USER") or getpass.getuser()
    for name, approver in settings.approvers.items():
        if (approver.os_user or "").casefold() == user.casefold():
            return Actor(name, via)
    return Actor(user, via, known=not settings.approvers)


def in_chat(settings: Settings, chat: str, user_id: str) -> Actor:
    """Anyone can be in a channel, so an account counts only if `approvers` names it."""
    for name, approver in settings.approvers.items():
        if getattr(approver, chat) == user_id:
            return Actor(name, chat)
    return Actor(one_line(user_id, 255), chat, known=False)


def in_console(settings: Settings, name: str) -> Actor:
    """Case is ignored in ASCII alone: wider folding would let one name pass for another."""
    for key in (name, *settings.approvers):
        if key in settings.approvers and key.encode().lower() == name.encode().lower():
            return Actor(key, "console")
    return Actor(name, "console", known=not settings.approvers)
