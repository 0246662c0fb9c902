"""Spreads out work that thousands of nodes may need at once, such as opening a session.

Begun all together, each piece would time out behind the others, and so would the heartbeat.
"""

import asyncio
import time
from collections.abc import Callable

BUSY = 1.0
"""The share of a core above which the next turn waits. TLS and the system use part of it, so
Python's lock is still often free."""
SHORTEST, LONGEST = 0.004, 0.2
"""The fewest and the most seconds from one turn to the next."""


class _Pace:
    def __init__(self) -> None:
        self._queue = asyncio.Lock()
        self._last = (time.monotonic() - LONGEST, 0.0)

    async def take_turn(self, wanted: Callable[[], bool] = lambda: True) -> None:
        """On the loop of `common.loop`. A turn that is no longer `wanted` delays nobody."""
        async with self._queue:
            if wanted():
                while not self._is_free():
                    await asyncio.sleep(SHORTEST)
                self._last = time.monotonic(), time.process_time()

    def _is_free(self) -> bool:
        passed, used = time.monotonic() - self._last[0], time.process_time() - self._last[1]
        return passed >= LONGEST or (passed >= SHORTEST and used <= BUSY * passed)


take_turn = _Pace().take_turn
