"""How long to wait for a service: until it answers, and after it has asked us to slow down."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any, TypeVar, cast

from remediator.chats.base import DeliveryError

T = TypeVar("T")

UNSTATED_WAIT = 5.0
"""Seconds to wait after a 429 that does not say how long."""
MOST_ABANDONED = 8
"""How many calls to one service may still be running after their time is up."""
_abandoned: dict[str, set[Future[Any]]] = defaultdict(set)


def too_slow(service: str) -> DeliveryError:
    return DeliveryError(f"{service} did not answer in time")


def within(seconds: float, service: str, call: Callable[[], T], place: str = "") -> T:
    """Return what `call` returns, or raise `DeliveryError` once `seconds` have passed.

    A socket's timeout starts again with every byte, so it does not stop a slow answer. A late call
    is left on a thread that does not keep the process from exiting. `place` tells apart the
    addresses of one kind of service, so that a slow one does not shut out the others.
    """
    abandoned = _abandoned[service + place]
    # Each holds a socket, and the daemon must not run out of those.
    if len(abandoned) >= MOST_ABANDONED:
        raise too_slow(service)
    result: Future[Any] = Future()

    def run() -> None:
        try:
            result.set_result(call())
        except BaseException as error:
            result.set_exception(error)

    thread = threading.Thread(target=run, name=f"Calling {service}", daemon=True)
    thread.start()
    thread.join(seconds)
    if not result.done():
        abandoned.add(result)
        result.add_done_callback(abandoned.discard)
        raise too_slow(service)
    return cast(T, result.result())


def retry_after(header: str | None) -> float:
    """The seconds that a `Retry-After` header asks for, as a number or a date. Otherwise 0."""
    text = (header or "").strip()
    if text.replace(".", "", 1).isdecimal():
        return float(text)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(text):
            return max(mktime_tz(date) - time.time(), 0)
    return 0
