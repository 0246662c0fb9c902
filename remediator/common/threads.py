"""Runs one piece of work on a thread that does not keep the process from exiting."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")
_Inbox = SimpleQueue[tuple[Callable[[], Any], Future[Any]]]

IDLE = 5.0
"""Seconds for which a thread waits for more work."""
_idle: list[_Inbox] = []


def in_background(work: Callable[[], T]) -> Future[T]:
    """Run `work` at once on another thread, so that the caller can time out even if it blocks."""
    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_serve, args=[inbox], name="in_background", daemon=True).start()
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()  # So that nobody can cancel it.
    inbox.put((work, future))
    return future


def _serve(inbox: _Inbox) -> None:
    while True:
        try:
            _run(*inbox.get(timeout=IDLE))
        except Empty:
            # If the inbox is no longer listed, somebody is about to put work in it.
            with suppress(ValueError):
                return _idle.remove(inbox)
        else:
            _idle.append(inbox)


def _run(work: Callable[[], T], future: Future[T]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)
    del future  # It may hold an error, whose traceback holds this frame.
