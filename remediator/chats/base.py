"""What a service offers, and what it is given."""

import threading
from typing import Protocol

from remediator.chats.message import Message
from remediator.model.notices import Choice, Reply

TIMEOUT = 15


class DeliveryError(Exception):
    """What went wrong and what to do, in words that hold no secret."""

    def __init__(self, text: str, wait: float = 0) -> None:
        super().__init__(text)
        self.wait = wait
        """How long the service asked to be left alone."""


class AnswerNotStored(DeliveryError):
    """An answer was not counted, and would be if it were given again."""


class Channel(Protocol):
    @property
    def name(self) -> str: ...

    def post(self, message: Message, root: str | None) -> str | None:
        """Returns the message's id, if it can be edited and begin a thread. `root` is one."""

    def edit(self, id: str, message: Message) -> None: ...


class Inbox(Protocol):
    """Where a chat hands in answers."""

    places: list[str]
    stopping: threading.Event

    def connected(self) -> None: ...

    def answer(self, event: str, user_id: str, id: str, choice: Choice) -> Reply | None:
        """What to tell them. None for an `event` that was dealt with before. Raises Unstored."""

    def recent_requests(self, place: str) -> list[str]:
        """The messages that people may have answered while nobody listened."""


class Chat(Protocol):
    """A folder's `Service`, made from its account and its members' ids, by approver."""

    def channel(self, place: str) -> Channel: ...

    def listen(self, inbox: Inbox) -> None:
        """Until the inbox is stopping. Raises if the connection is lost."""

    def try_listening(self) -> None:
        """Raises if answers could not be heard. It takes none."""
