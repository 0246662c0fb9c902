"""The interfaces between the dispatcher and a chat or other notification service."""

import threading
from typing import Protocol

from remediator.chats.message import Message
from remediator.model.notices import Choice, Reply

TIMEOUT = 15


class DeliveryError(Exception):
    """Says what went wrong and what to do. The text never contains a secret."""

    def __init__(self, text: str, wait: float = 0) -> None:
        super().__init__(text)
        self.wait = wait
        """How many seconds the service asked us to wait before trying again."""


class PartlySent(DeliveryError):
    """The message is posted, but something that belongs to it is not. An edit completes it."""

    def __init__(self, id: str, cause: DeliveryError) -> None:
        super().__init__(str(cause), cause.wait)
        self.id = id


class AnswerNotStored(DeliveryError):
    """An answer could not be stored, so it was not counted. The approver should answer again."""


class Channel(Protocol):
    @property
    def name(self) -> str: ...

    def post(self, message: Message, root: str | None) -> str | None:
        """Post a message, in the thread of message `root` if that is given.

        Returns the new message's id, or None if the service has no edits or threads.
        """

    def edit(self, id: str, message: Message) -> str | None:
        """Bring message `id` up to date. If it had to be posted again, returns its new id."""


class Inbox(Protocol):
    """Receives the answers that approvers give in a chat."""

    places: list[str]
    stopping: threading.Event

    def connected(self) -> None: ...

    def answer(self, event: str, user_id: str, id: str, choice: Choice) -> Reply | None:
        """Count an answer to approval `id`, and return the reply for the user.

        Returns None if `event` was already handled. Raises `AnswerNotStored`.
        """

    def recent_requests(self, place: str) -> list[str]:
        """The ids of the messages that people may have answered while nothing was listening."""

    def refresh_requests(self, place: str) -> None:
        """Have each request that is still open there passed to `Channel.edit`."""


class Chat(Protocol):
    """A chat's `Service`, built from its bot's or app's settings and the user IDs by approver."""

    def channel(self, place: str) -> Channel: ...

    def listen(self, inbox: Inbox) -> None:
        """Pass answers to `inbox` until it is stopping. Raises if the connection is lost."""

    def try_listening(self) -> None:
        """Test the connection without consuming answers. Raises if they could not be received."""
