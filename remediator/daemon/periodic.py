"""Periodic tasks that each have a thread of their own, so that no run waits for one."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from remediator.common.background import Job, Supervisor

LOOK_EVERY = 0.5
_STOP_TIMEOUT = 5.0


@contextmanager
def repeating(
    supervisor: Supervisor, name: str, task: Callable[[threading.Event], None]
) -> Iterator[None]:
    """Call `task` repeatedly during the block, and a last time afterwards with its event set."""
    stopping = threading.Event()

    def step() -> float:
        task(stopping)
        return LOOK_EVERY

    job = Job(supervisor, name, step, stopping=stopping, last=partial(task, stopping)).start()
    try:
        yield
    finally:
        job.stop(_STOP_TIMEOUT)
