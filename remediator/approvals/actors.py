"""Who is asking or answering: a terminal's user, a chat's user, or someone in the console."""

import getpass
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from remediator.config.people import has_teams
from remediator.config.settings import Settings
from remediator.model.text import one_line


@dataclass(frozen=True)
class Actor:
    name: str
    """The person's key under `approvers`, or else the user name or id that they answered with."""
    via: str
    known: bool = True
    """False if the site lists approvers and this person is not one of them."""
    is_exempt: bool = False
    """Teams do not limit this actor, who is not listed: the account that owns the state, or a token
    that only reads."""


def at_terminal(settings: Settings, via: str = "terminal") -> Actor:
    """The person who runs this command. Under `sudo -u`, that is the person who ran `sudo`."""
    user = os.environ.get("SUDO_USER") or getpass.getuser()
    for name, approver in settings.approvers.items():
        if (approver.os_user or "").casefold() == user.casefold():
            return Actor(name, via)
    is_exempt = has_teams(settings.approvers) and _owns(user, settings.state)
    return Actor(user, via, known=not settings.approvers, is_exempt=is_exempt)


def _owns(user: str, state: Path) -> bool:
    """Whether this is the daemon's own account or the machine's administrator."""
    if sys.platform == "win32":
        import ctypes

        return bool(ctypes.windll.shell32.IsUserAnAdmin())
    import pwd

    try:
        return pwd.getpwnam(user).pw_uid in (0, state.stat().st_uid)
    except KeyError:
        return False
    except OSError:
        return not os.path.lexists(state)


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
