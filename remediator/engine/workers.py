"""The engine's threads: a timer that calls `Engine.tick`, and bounded pools for calls to nodes."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from remediator.common.background import Job
from remediator.engine.controller import POLL, Controller
from remediator.engine.engine import LONGEST_BACKOFF, Engine
from remediator.model.calls import Answer
from remediator.store import listener
from remediator.store.calls import NodeCall

# The pools are separate so that hung readings cannot delay a plan, and plans cannot delay a change.
POOLS = {"change": 64, "urgent": 64, "background": 32, "diagnosis": 32}
_POOL_OF = {"apply": "change", "diagnose": "diagnosis", "collect": "diagnosis"}


class Workers:
    def __init__(self, controller: Controller, is_mine: Callable[[str], bool] | None = None):
        self._controller, self._db = controller, controller.db
        self._pools = {name: ThreadPoolExecutor(size, name) for name, size in POOLS.items()}
        self._timer = Job(
            controller.supervisor,
            "Advancing runs",
            self._tick,
            stopping=controller.stopping,
            wait=self._db.work.wait,
            vital=True,
            longest_wait=LONGEST_BACKOFF,
        )
        self.engine = Engine(controller, self._start, is_mine)

    def __enter__(self) -> Engine:
        self._timer.start()
        if not self._db.is_sqlite:
            listener.start(self._db, self._controller.supervisor, self._controller.stopping)
        return self.engine

    def __exit__(self, *_: object) -> None:
        """Let each apply in flight finish. Every other call is made again by the next engine."""
        self._controller.stopping.set()
        self._db.work.set()
        self._timer.join()
        while self.engine.is_applying:
            time.sleep(POLL / 4)
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)

    def _tick(self) -> float:
        self._db.work.clear()
        return min(self.engine.tick() - self._db.now(), POLL)

    def _start(self, call: NodeCall) -> None:
        request = call.request
        idle = request.kind == "read" and not request.urgent
        pool = _POOL_OF.get(request.kind, "background" if idle else "urgent")
        self._pools[pool].submit(self._make, call)

    def _make(self, call: NodeCall) -> None:
        answer: Answer | Exception
        try:
            answer = self._controller.make_call(call)
        except Exception as error:  # The engine counts the error as a failure of the run.
            answer = error
        self.engine.answer(call, answer)
