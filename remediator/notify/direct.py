"""Sends notices about the daemon's own health to every route, without using the database."""

import threading
import time
from collections import defaultdict
from functools import partial
from secrets import token_hex

from remediator.chats.message import Message
from remediator.common.background import Job, Supervisor
from remediator.config.settings import Settings
from remediator.model.errors import UserError
from remediator.model.notices import Notice
from remediator.notify import channels, escalated, routing
from remediator.notify.deliver import describe_error, wait_asked
from remediator.notify.tracking import Tracker

_STOP_TIMEOUT = 2.0


class DirectSender:
    """Sends notices on one subject. Each is retried until it is sent or a newer one replaces it."""

    def __init__(self) -> None:
        self._jobs: list[Job] = []
        self._in_order: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._held_until: dict[str, float] = defaultdict(float)
        self._latest: Notice | None = None

    def send(self, settings: Settings, notice: Notice) -> None:
        """Severity is ignored: each address gets a critical notice, and so the recovery too."""
        self.stop(0)
        self._latest = notice
        message = Message(token_hex(), notice.title, notice.severity, notice.lines)
        every = [x for x in routing.addresses(settings) if routing.may_hear_of_site(settings, x)]
        first = [each for each in every if not escalated.is_further(settings, each)] or every
        # Not under the daemon's supervisor, since a route's failure cannot be reported by that
        # route.
        self._jobs = [
            Job(
                Supervisor(),
                f"Telling {x.label}",
                partial(self._post, settings, x, notice, message),
            )
            for x in {each.id: each for each in first}.values()
        ]
        for job in self._jobs:
            job.start()

    def stop(self, timeout: float = _STOP_TIMEOUT) -> None:
        for job in self._jobs:
            job.stop(timeout)

    def _post(
        self, settings: Settings, address: routing.Address, notice: Notice, message: Message
    ) -> float | None:
        """Returns how long to wait first, if the service has asked for a wait."""
        with self._in_order[address.id]:
            if (left := self._held_until[address.id] - time.monotonic()) > 0:
                return left
            if notice is not self._latest:
                return None
            try:
                channel = channels.channel(settings, address.route)
                if isinstance(channel, Tracker):
                    channel.post_unstored(notice, message)
                else:
                    channel.post(message, None)
            except Exception as error:  # A traceback could quote the URL.
                self._held_until[address.id] = time.monotonic() + wait_asked(error)
                raise UserError(describe_error(error)) from None
        return None
