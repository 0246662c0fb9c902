"""Reads a step's log from its node while the step runs. `scripts/log.ps1` writes it."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from remediator.common.threads import in_background
from remediator.model.base import sha256
from remediator.remote.errors import RemoteError
from remediator.remote.jobs import ScriptJob
from remediator.remote.pool import SessionPool, Stop

Keep = Callable[[str, int, Sequence[Sequence[str]]], None]
"""Takes a step's id, how many lines came before, and lines as their stream and their text."""

LIMITS = {"FirstLines": 1000, "FirstSize": 100_000, "LastLines": 50, "LongestLine": 2000}
# Reading takes a second session, which a step that ends sooner is spared.
FIRST_WAIT = 2.0
LONGEST_WAIT = 5.0
_TIMEOUT = 30.0


def _name(id: str) -> str:
    return f"{sha256(id)[:24]}.log"


def request(id: str) -> dict[str, Any]:
    """What the wrapper takes as `$Request.Log`."""
    return {"Name": _name(id), **LIMITS}


def without_file(job: ScriptJob) -> ScriptJob:
    """For a step whose log nobody will read while it runs, so that it writes nothing for that."""
    return replace(job, request=job.request | {"Log": LIMITS}) if "Log" in job.request else job


def read(pool: SessionPool, id: str, keep: Keep, stop: Stop, skip: int = 0) -> int:
    """Keep the lines after the first `skip`, and count them. A failure loses nothing for good."""
    job = ScriptJob(("folder", "read_log"), {"Name": _name(id), "Skip": skip})
    with suppress(RemoteError, ValueError):
        if lines := pool.read(job, time.monotonic() + _TIMEOUT, stop).value:
            keep(id, skip, lines)
        return len(lines)
    return 0


@contextmanager
def following(
    pool: SessionPool, id: str, begun: threading.Event, keep: Keep, stop: Stop
) -> Iterator[None]:
    ended = threading.Event()

    def follow() -> None:
        while not (begun.wait(1) or ended.is_set()):
            pass
        seen, wait = 0, FIRST_WAIT
        while not (ended.wait(wait) or stop()):
            new = read(pool, id, keep, stop, seen)
            seen, wait = seen + new, 0.5 if new else min(wait * 1.5, LONGEST_WAIT)

    in_background(follow)
    try:
        yield
    finally:
        ended.set()
