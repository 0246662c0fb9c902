"""Virtual time: it jumps to whatever is due next."""

import heapq
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import count

START = datetime(2024, 1, 1, tzinfo=UTC).timestamp()
"""A Monday, for schedules and maintenance windows."""


class Clock:
    def __init__(self) -> None:
        self.now = START
        self.turns = 0
        self._due: list[tuple[float, int, Callable[[], object]]] = []
        self._order = count()

    def after(self, seconds: float, task: Callable[[], object]) -> None:
        """Tasks that are due at the same moment go in the order in which they were given."""
        heapq.heappush(self._due, (self.now + max(seconds, 0), next(self._order), task))

    def run(self, goes_on: Callable[[float], bool]) -> None:
        """For as long as `goes_on` says so of the next task's time."""
        while self._due and goes_on(self._due[0][0]):
            time, _, task = heapq.heappop(self._due)
            self.now, self.turns = max(time, self.now), self.turns + 1
            task()
