"""Tunes garbage collection and thread switching for thousands of threads and sessions."""

import gc
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

GROWTH = 1.25
LONGEST = 3600.0
"""The most seconds between full collections, in case a few dead objects hold much memory."""
_NEVER = 2**31 - 1


class Collector:
    """Decides when to run a full garbage collection, which stops every thread.

    Python runs one when enough objects have reached the oldest generation, even if nearly all were
    freed since, as with everything that a watch call holds for a minute. This class waits until
    memory use grows instead.
    """

    def __init__(self) -> None:
        self._kept, self._at = sys.getallocatedblocks(), time.monotonic()

    def collect_if_due(self) -> None:
        if sys.getallocatedblocks() > GROWTH * self._kept or time.monotonic() > self._at + LONGEST:
            gc.collect()
            self._kept, self._at = sys.getallocatedblocks(), time.monotonic()


@contextmanager
def own_collector() -> Iterator[Collector]:
    thresholds = gc.get_threshold()
    gc.set_threshold(*thresholds[:2], _NEVER)
    try:
        yield Collector()
    finally:
        gc.set_threshold(*thresholds)


def size_for(monitors: int) -> None:
    # Each thread that waits for the GIL wakes this often. At Python's default of 5 ms, a few
    # hundred waiting threads leave a busy machine no time for the thread that holds the GIL.
    sys.setswitchinterval(max(0.005, monitors / 10_000))
