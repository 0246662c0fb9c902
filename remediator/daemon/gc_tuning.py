"""Keeps garbage collection, which stops every thread, short in a daemon with thousands of nodes."""

import gc
import math
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from remediator.daemon import process

LONGEST_PAUSE = 0.02
"""Seconds of a collection after which what it leaves is frozen."""
INTENDED_PAUSE = 0.07
MIDDLE_COLLECTIONS = 10
"""How many collections of the middle generation come before one of the oldest, as in Python."""
GROWTH = 1.25
SETTLED_AFTER = 600.0
"""Seconds in which a daemon opens its sessions, and so grows with no garbage."""
RETURN_EVERY = 20.0
"""Seconds between the times that freed memory is returned to the system."""
_NEVER = 2**31 - 1


class Collector:
    """Collects the oldest generation, and freezes what is left once that takes too long.

    Frozen objects are not looked at again, but are still freed when nothing refers to them. Only a
    cycle among them stays, so everything is looked at once more if memory use grows.
    """

    def __init__(self) -> None:
        self._settled_at = time.monotonic() + SETTLED_AFTER
        self._kept = 0
        self._last, self._due = time.monotonic(), math.inf
        self._return_at = 0.0

    def collect_if_due(self) -> None:
        if time.monotonic() < self._settled_at:
            self._kept = sys.getallocatedblocks()
        elif sys.getallocatedblocks() > GROWTH * self._kept:
            gc.unfreeze()
            self._collect()
            self._kept = sys.getallocatedblocks()
        if gc.get_count()[2] >= MIDDLE_COLLECTIONS or time.monotonic() > self._due:
            self._collect()
        elif time.monotonic() >= self._return_at:  # Never with a collection, as both are pauses.
            process.return_free_memory()
            self._return_at = time.monotonic() + RETURN_EVERY

    def _collect(self) -> None:
        began = time.thread_time()
        gc.collect()
        took, now = time.thread_time() - began, time.monotonic()
        self._due = math.inf
        if took > LONGEST_PAUSE:
            gc.freeze()
            # Python counts only the growth in objects. When each new request replaces an old one,
            # it sees little to collect, and by then has thousands of requests to look at.
            self._due = now + (now - self._last) * INTENDED_PAUSE / max(took, 0.001)
        self._last = now


@contextmanager
def own_collector() -> Iterator[Collector]:
    thresholds = gc.get_threshold()
    gc.set_threshold(*thresholds[:2], _NEVER)
    gc.freeze()
    try:
        yield Collector()
    finally:
        gc.unfreeze()
        gc.set_threshold(*thresholds)
