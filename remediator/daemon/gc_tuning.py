"""Keeps garbage collection, which stops every thread, short in a daemon with thousands of nodes."""

import gc
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

LONGEST_PAUSE = 0.02
MIDDLE_COLLECTIONS = 10
"""How many collections of the middle generation come before one of the oldest, as in Python."""
GROWTH = 1.25
SETTLED_AFTER = 600.0
"""Seconds in which a daemon opens its sessions, and so grows with no garbage."""
_NEVER = 2**31 - 1


class Collector:
    """Collects the oldest generation, and freezes what is left once that takes too long.

    Frozen objects are not looked at again, but are still freed when nothing refers to them. Only a
    cycle among them stays, so everything is looked at once more if memory use grows.
    """

    def __init__(self) -> None:
        self._settled_at = time.monotonic() + SETTLED_AFTER
        self._kept = 0

    def collect_if_due(self) -> None:
        if time.monotonic() < self._settled_at:
            self._kept = sys.getallocatedblocks()
        elif sys.getallocatedblocks() > GROWTH * self._kept:
            gc.unfreeze()
            self._collect()
            self._kept = sys.getallocatedblocks()
        if gc.get_count()[2] >= MIDDLE_COLLECTIONS:
            self._collect()

    def _collect(self) -> None:
        began = time.thread_time()
        gc.collect()
        if time.thread_time() - began > LONGEST_PAUSE:
            gc.freeze()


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
