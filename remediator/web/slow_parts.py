"""Lets a page answer before its slow part is ready. The browser then asks for the page again."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from dataclasses import dataclass
from math import inf

from markupsafe import Markup

from remediator.common.threads import in_background

FIRST_WAIT = 0.14
LATER_WAIT = 8.0
"""Less than the time after which `live.js` gives a request up."""
KEPT_FOR = 20.0
"""The seconds for which a part that is ready waits to be fetched."""
MOST_PARTS = 8


@dataclass
class _Part:
    future: Future[Markup]
    ready_at: float = inf


class SlowParts:
    def __init__(self) -> None:
        self._parts: dict[Hashable, _Part] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, make: Callable[[], Markup]) -> Markup | None:
        """None if it is not ready yet. `key` must hold all that decides what `make` returns.

        A part is forgotten once it has been fetched, so a reload makes it afresh.
        """
        with self._lock:
            oldest = time.monotonic() - KEPT_FOR
            self._parts = {k: x for k, x in self._parts.items() if x.ready_at > oldest}
            patience = LATER_WAIT if key in self._parts else FIRST_WAIT
            if key not in self._parts and len(self._parts) < MOST_PARTS:
                self._parts[key] = _begin(make)
            part = self._parts.get(key)
        if part is None:
            # The server has only so many threads for requests, which limits this work too.
            return make()
        if not wait([part.future], patience).done:
            return None
        with self._lock:
            self._parts = {k: x for k, x in self._parts.items() if x is not part}
        return part.future.result()


def _begin(make: Callable[[], Markup]) -> _Part:
    part = _Part(in_background(make))
    part.future.add_done_callback(lambda _: setattr(part, "ready_at", time.monotonic()))
    return part
