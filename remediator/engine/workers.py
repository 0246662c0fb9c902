"""The engine's threads: one that keeps time, and bounded pools that wait on nodes."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from remediator.engine.controller import POLL, Controller
from remediator.engine.engine import Engine
from remediator.model.calls import Answer
from remediator.store import listener
from remediator.store.calls import NodeCall

log = logging.getLogger(__name__)

# Apart, so that readings of nodes that hang cannot hold up a plan, nor plans a change.
POOLS = {"change": 64, "urgent": 64, "background": 32}


class Workers:
    def __init__(self, controller: Controller, is_mine: Callable[[str], bool] | None = None):
        self._controller, self._db = controller, controller.db
        self._pools = {name: ThreadPoolExecutor(size, name) for name, size in POOLS.items()}
        self._timer = threading.Thread(target=self._keep_time, name="engine", daemon=True)
        self.engine = Engine(controller, self._start, is_mine)

    def __enter__(self) -> Engine:
        self._timer.start()
        if not self._db.is_sqlite:
            listen = partial(listener.listen, self._db, self._controller.stopping)
            threading.Thread(target=listen, name="listener", daemon=True).start()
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

    def _keep_time(self) -> None:
        while not self._controller.stopping.is_set():
            self._db.work.clear()
            try:
                pause = min(self.engine.tick() - self._db.now(), POLL)
            except Exception:  # Without this thread no run would go on.
                log.exception("The engine could not look for work")
                pause = 5.0
            self._db.work.wait(pause)

    def _start(self, call: NodeCall) -> None:
        request = call.request
        idle = request.kind == "read" and not request.urgent
        pool = "change" if request.kind == "apply" else "background" if idle else "urgent"
        self._pools[pool].submit(self._make, call)

    def _make(self, call: NodeCall) -> None:
        answer: Answer | Exception
        try:
            answer = self._controller.make_call(call)
        except Exception as error:  # The engine counts it against the run.
            answer = error
        self.engine.answer(call, answer)
