"""Runs one piece of work on a thread that does not keep the process from exiting."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Future[T]:
    """Run `work` on a new thread, so that the caller can time out even if a socket blocks."""
    future: Future[T] = Future()

    def run(future: Future[T]) -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)
        del future  # It may hold an error, whose traceback holds this frame.

    threading.Thread(target=run, args=[future], name="in_background", daemon=True).start()
    return future
