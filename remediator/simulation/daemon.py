"""A daemon with no threads: its scheduler and engine, woken by a virtual clock."""

from collections.abc import Callable
from math import inf

from remediator.engine.controller import Controller
from remediator.engine.engine import Engine
from remediator.store.calls import NodeCall
from remediator.store.runs import NO_TIMER
from remediator.watch.monitor import Monitor
from remediator.watch.scheduler import Rules, Scheduler


class VirtualDaemon:
    def __init__(
        self,
        controller: Controller,
        rules: Rules,
        after: Callable[[float, Callable[[], object]], None],
        start_call: Callable[[NodeCall], None],
        stop_watchers: Callable[[list[Monitor]], None] = lambda _: None,
    ) -> None:
        self.controller, self._after = controller, after
        self.scheduler = Scheduler(controller, rules, stop_watchers)
        self.engine = Engine(controller, start_call, self.scheduler.is_mine)
        self._next_tick, self._ticks = inf, 0

    def wake(self, at: float = -inf) -> None:
        """Have the engine look for work now, or at a time on its own clock."""
        if at < min(self._next_tick, NO_TIMER):
            self._next_tick, self._ticks = at, self._ticks + 1
            number = self._ticks
            self._after(max(at - self.controller.db.now(), 0), lambda: self._tick(number))

    def _tick(self, number: int) -> None:
        if number == self._ticks:
            self._next_tick = inf
            self.wake(self.engine.tick())
