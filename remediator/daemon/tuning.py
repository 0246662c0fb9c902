"""Python's settings for a process with thousands of threads and sessions."""

import gc
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

GROWTH = 1.25
LONGEST = 3600.0
"""For garbage that is few objects but much memory."""
_NEVER = 2**31 - 1


class Collector:
    """Makes the full garbage collections, each of which stops every thread.

    Python makes one when enough objects have grown old, although nearly all of them have since
    been freed: whatever a watch call holds for a minute is old. This one waits until memory grows.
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
    # Each thread that waits for the interpreter wakes this often. At Python's 5 ms, some
    # hundreds of them leave a busy machine no time for the one that holds it.
    sys.setswitchinterval(max(0.005, monitors / 10_000))
