"""Sees the HTTP answers that apprise gets, because it passes on neither headers nor errors.

Each of its services calls `requests` directly, so the one place to look is `Session.send`. It is
wrapped once, and behaves as before on every thread that is not sending through apprise.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import requests

from remediator.chats.base import DeliveryError
from remediator.notify import http

_current: ContextVar["Traffic | None"] = ContextVar("traffic", default=None)


@dataclass
class Traffic:
    until: float
    """After this time, on the monotonic clock, nothing more is sent: a retry may have begun."""
    refusal: requests.Response | None = None
    """The last answer, if it asked for a wait."""
    held_until: float = 0
    failure: requests.RequestException | None = None

    @contextmanager
    def watching(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def error(self, service: str) -> DeliveryError | None:
        """What went wrong, if it is something that apprise's log does not tell."""
        if self.refusal is not None:
            return http.refused(service, self.refusal)
        return None if self.failure is None else http.unanswered(service, self.failure)


def _send(session: requests.Session, request: Any, **options: Any) -> requests.Response:
    if (seen := _current.get()) is None:
        return _plain_send(session, request, **options)
    if not seen.held_until <= time.monotonic() < seen.until:
        raise requests.RequestException("held back")
    seen.refusal = seen.failure = None
    try:
        answer = _plain_send(session, request, **options)
    except requests.RequestException as error:
        seen.failure = error
        raise
    if wait := http.wait_of(answer):
        seen.refusal, seen.held_until = answer, time.monotonic() + wait
    return answer


_plain_send = requests.Session.send
requests.Session.send = _send  # type: ignore[assignment]
