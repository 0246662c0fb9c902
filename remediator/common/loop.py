"""The one event loop on which watches wait, so that an idle node needs no thread.

Nothing that can block may run on it. Such work goes through `in_thread`.
"""

import asyncio
import select
import socket
import sys
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from remediator.common.threads import in_background

T = TypeVar("T")

MOST_SOCKETS = 500 if sys.platform == "win32" else sys.maxsize
"""Windows cannot wait for more than 512 at once, so there each further socket needs a thread."""

_lock = threading.Lock()
_loop: asyncio.AbstractEventLoop | None = None
_tasks: set[asyncio.Task[None]] = set()
_sockets: set[socket.socket] = set()


def _running() -> asyncio.AbstractEventLoop:
    global _loop
    with _lock:
        if not _loop:
            loop = asyncio.SelectorEventLoop()
            threading.Thread(target=loop.run_forever, name="Waiting for nodes", daemon=True).start()
            _loop = loop
    return _loop


def start(work: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Safe to call from any thread."""

    def create() -> None:
        # The loop itself holds its tasks only weakly.
        _tasks.add(task := asyncio.create_task(work()))
        task.add_done_callback(_tasks.discard)

    _running().call_soon_threadsafe(create)


async def in_thread(work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(in_background(work))


class Signal:
    """An event that any thread may set, and that one coroutine waits for."""

    def __init__(self) -> None:
        self._set = False
        self._waiter: asyncio.Future[bool] | None = None

    def set(self) -> None:
        self._set = True
        if waiter := self._waiter:
            waiter.get_loop().call_soon_threadsafe(_settle, waiter, True)

    async def wait(self, seconds: float) -> None:
        """Returns at once if the signal was set since the last wait ended."""
        self._waiter = waiter = asyncio.get_running_loop().create_future()
        if not self._set and seconds > 0:
            await _within(seconds, waiter)
        self._waiter, self._set = None, False


async def ready(sock: socket.socket, seconds: float, *, to_write: bool = False) -> None:
    """Wait until `sock` can be read or written. Raises `TimeoutError` after `seconds`."""
    loop, number = asyncio.get_running_loop(), sock.fileno()
    if len(_sockets) >= MOST_SOCKETS:
        read, write = ([], [sock]) if to_write else ([sock], [])
        is_ready = any(await in_thread(lambda: select.select(read, write, [], seconds)))
    else:
        waiter: asyncio.Future[bool] = loop.create_future()
        (loop.add_writer if to_write else loop.add_reader)(number, _settle, waiter, True)
        _sockets.add(sock)
        try:
            is_ready = await _within(seconds, waiter)
        finally:
            _sockets.remove(sock)
            (loop.remove_writer if to_write else loop.remove_reader)(number)
    if not is_ready:
        raise TimeoutError


async def _within(seconds: float, waiter: asyncio.Future[bool]) -> bool:
    timer = waiter.get_loop().call_later(seconds, _settle, waiter, False)
    try:
        return await waiter
    finally:
        timer.cancel()


def _settle(waiter: asyncio.Future[bool], result: bool) -> None:
    if not waiter.done():
        waiter.set_result(result)
