"""A virtual clock, which jumps straight to the next task that is due."""

import heapq
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import count

START = datetime(2024, 1, 1, tzinfo=UTC).timestamp()
"""When every simulation starts: a Monday, which matters to schedules and maintenance windows."""


class Clock:
    def __init__(self) -> None:
        self.now = START
        self.tasks_run = 0
        self._due: list[tuple[float, int, Callable[[], object]]] = []
        self._order = count()

    def after(self, seconds: float, task: Callable[[], object]) -> None:
        """Schedules a task. Tasks that are due at the same time run in the order of scheduling."""
        heapq.heappush(self._due, (self.now + max(seconds, 0), next(self._order), task))

    def run(self, should_continue: Callable[[float], bool]) -> None:
        """Runs tasks in order, until none is left or `should_continue` refuses the next one's
        time."""
        while self._due and should_continue(self._due[0][0]):
            time, _, task = heapq.heappop(self._due)
            self.now, self.tasks_run = max(time, self.now), self.tasks_run + 1
            task()
