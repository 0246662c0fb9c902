"""One long-lived pipeline on a host, which repeats jobs and streams their answers.

`scripts/watch.ps1` is the other end. It works in turns, and the next turn is asked for only when
every answer so far has been dealt with. A controller that falls behind therefore slows the node
down, and events wait in the node's log.
"""

import json
import math
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any

from remediator.common.threads import in_background
from remediator.model.text import clip
from remediator.model.times import format_duration
from remediator.remote.accounts import Accounts
from remediator.remote.errors import Failed, LogonRefused, NotSent, RemoteError, Unknown
from remediator.remote.jobs import OUTPUT_LIMIT, ScriptJob, join_scripts
from remediator.remote.pool import IDLE_TIMEOUT, SessionPool, Slot
from remediator.remote.session import Output, Session, read_answer

TURN = 300.0
"""Seconds. Each turn measures the node's stopwatch against our clock again."""
SHARED_TURN = 2.0
"""Short, because a node behind a gateway can join or leave the stream only between turns."""
SPACING = 0.5
"""Jobs go through a gate one by one, so that they share few runspaces. This is the most seconds
that one holds up the next."""
LOGON_SPACING = 5.0
"""The same for jobs that carry a password: time enough for one refusal to hold back the rest."""
GATEWAY_PLACES = 2
"""How many jobs go through together, of all the nodes behind a gateway that share an account."""
MAX_WRITTEN = 400_000
"""Characters of answers after which a turn ends early."""
STOP_WITHIN = 60.0
MAX_STUCK = 3
"""When this many scripts have not stopped within `STOP_WITHIN`, only a new process frees them."""

_ids = count(1)


class Interrupted(NotSent):
    """The stream was ended on purpose, and a new one can begin at once."""

    def __init__(self) -> None:
        super().__init__("The watch was interrupted.")


@dataclass(frozen=True)
class RepeatedJob:
    steps: tuple[ScriptJob, ...]
    """Run in order, and each gives an answer. One that is stopped or breaks ends the round."""
    timeout: float
    """The seconds that each step may take."""
    every: float = 0
    """0 for a job that itself waits for news, and so needs no gate after its first round."""
    due: float = 0
    """When the first round is due, on the monotonic clock."""
    conditional: bool = False
    """Whether a step runs only if the step before it, a `run_check`, passed."""
    stateful: bool = False
    """Whether it keeps its place in its parameters from round to round."""


@dataclass(frozen=True)
class Answer:
    job: int
    step: int
    began: float
    result: Output | RemoteError
    ends_round: bool
    """True if the node runs no further step in this round, whatever the job's other rules."""


@dataclass(frozen=True)
class _Message:
    kind: str
    job: int
    step: int
    began: float
    took: float
    body: bytes


class Subscription:
    """One node's jobs in a stream. One thread reads it, and any thread may close it."""

    def __init__(self, node: str, jobs: Sequence[RepeatedJob], accounts: Accounts) -> None:
        self.id = next(_ids)
        self.jobs = jobs
        self.hop = next((x.second_hop for job in jobs for x in job.steps if x.second_hop), None)
        self.stream: Stream | None = None
        self._node = node
        self._accounts = accounts
        self._changed = threading.Condition()
        self._messages: deque[_Message] = deque()
        self._error: Exception | None = None
        self._in_hand = False

    def next(self, timeout: float) -> Answer | None:
        """The next answer, or None after `timeout`. Raises `RemoteError` once the stream ends."""
        with self._changed:
            self._in_hand = False
            self._changed.notify_all()
            if not self._changed.wait_for(lambda: self._messages or self._error, timeout):
                return None
            if not self._messages:
                raise self._error or Interrupted
            self._in_hand = True
            message = self._messages.popleft()
        return self._read(message)

    def close(self) -> None:
        """Answers that have already come can still be read."""
        self.end(Interrupted())
        if stream := self.stream:
            self.stream = None
            stream.leave(self)

    def close_if_held_off(self) -> None:
        try:
            self._accounts.check_hop(self.hop)
        except LogonRefused:
            self.close()

    def put(self, message: _Message) -> None:
        with self._changed:
            if not self._error:
                self._messages.append(message)
                self._changed.notify_all()

    def end(self, error: Exception) -> None:
        with self._changed:
            self._error = self._error or error
            self._changed.notify_all()

    def wait_until_dealt_with(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._error or not (self._messages or self._in_hand))

    def _read(self, message: _Message) -> Answer:
        job = self.jobs[message.job].steps[message.step]
        result: Output | RemoteError
        if message.kind == "late":
            waited = format_duration(self.jobs[message.job].timeout)
            result = Unknown(f"{self._node} did not answer in {waited}; the script was stopped.")
        elif message.kind == "broke":
            cause = clip(message.body.decode(), OUTPUT_LIMIT)
            result = Unknown(f"PowerShell on {self._node} ended without an answer: {cause}")
        else:
            answer = json.loads(message.body, strict=False)
            try:
                result = read_answer(answer, job, self._accounts, message.began, message.took)
            except Failed as error:
                result = error.with_traceback(None)
        ends = isinstance(result, Unknown) or (isinstance(result, Failed) and bool(job.second_hop))
        return Answer(message.job, message.step, message.began, result, ends)


class Stream:
    """Has a thread and a shell of its own, until it breaks or its last subscription leaves."""

    def __init__(self, pool: SessionPool, first: Subscription, *, shared: bool) -> None:
        self._pool = pool
        self._shared = shared
        self._lock = threading.Lock()
        self._subscriptions = {first.id: first}
        self._closed = False
        self._slot: Slot | None = None
        self._turn_sent = 0.0
        self._travel = math.inf
        first.stream = self
        in_background(self._run)

    @property
    def subscriptions(self) -> list[Subscription]:
        with self._lock:
            return list(self._subscriptions.values())

    def join(self, subscription: Subscription) -> bool:
        with self._lock:
            if self._closed or not self._shared:
                return False
            self._subscriptions[subscription.id] = subscription
            subscription.stream = self
        return True

    def leave(self, subscription: Subscription) -> None:
        with self._lock:
            self._subscriptions.pop(subscription.id, None)
            if self._subscriptions:
                return
        self.close()

    def close(self, error: Exception | None = None) -> None:
        """End every subscription with `error`, and delete the shell in the background."""
        with self._lock:
            self._closed = True
            subscriptions, self._subscriptions = self._subscriptions, {}
            slot, self._slot = self._slot, None
        for subscription in subscriptions.values():
            subscription.end(error or Interrupted())
        if slot:
            if slot.session:
                slot.session.abandon()
            self._pool.release(slot)

    def _run(self) -> None:
        limits = {"MaxWritten": MAX_WRITTEN, "StopWithin": STOP_WITHIN, "MaxStuck": MAX_STUCK}
        slot = None
        try:
            try:
                slot = self._pool.acquire("watch", lambda: self._closed, brief=True)
                session = self._pool.ready(slot, IDLE_TIMEOUT["watch"])
            finally:
                with self._lock:
                    self._slot = slot
            if not self._closed:
                session.stream(_script(), limits, self._turns(session), self._take)
        except Exception as error:
            self.close(error.with_traceback(None) if isinstance(error, RemoteError) else error)
        else:
            self.close()

    def _turns(self, session: Session) -> Iterator[dict[str, Any]]:
        running: dict[int, Subscription] = {}
        while True:
            for subscription in running.values():
                subscription.wait_until_dealt_with()
            self._pool.drop_expired()
            with self._lock:
                before, running = running, dict(self._subscriptions)
            if not running:
                return
            seconds = SHARED_TURN if self._shared else TURN
            turn = {
                "Add": [_listed(each, session) for id, each in running.items() if id not in before],
                "Drop": [id for id in before if id not in running],
                # The first turn runs nothing. The script may be slow to start, and every answer in
                # that turn would be dated back by as long.
                "Seconds": seconds if before else 0.0,
            }
            self._turn_sent, self._travel = time.monotonic(), math.inf
            yield turn

    def _take(self, output: bytes) -> bool:
        head, _, body = output.partition(b"\n")
        kind, *numbers = head.decode().split()
        id, job, step, began, ended, written = map(int, numbers)
        if kind == "renew":
            raise Interrupted
        if not id:
            if kind == "end":
                return True
            raise Failed(f"The watch on {self._pool.node.name} failed: {body.decode()}")
        # The node's turn began after we sent it, and at most this long after. It is negative if the
        # node's stopwatch runs fast.
        elapsed = time.monotonic() - self._turn_sent
        self._travel = min(self._travel, elapsed - written / 1000)
        ago = elapsed - began / 1000 - min(self._travel, 0)
        took = (ended - began) / 1000 + max(self._travel, 0)
        if subscription := self._subscriptions.get(id):
            subscription.put(_Message(kind, job, step, time.time() - ago, took, body))
        return False


@cache
def _script() -> str:
    return join_scripts("scripts", ["watch"])


def _listed(subscription: Subscription, session: Session) -> dict[str, Any]:
    gate = {"Name": str(subscription.id), "Spacing": float(SPACING), "Places": 1}
    if hop := subscription.hop:
        places = GATEWAY_PLACES if hop.via else 1
        gate = {"Name": f"as {hop.username}", "Spacing": float(LOGON_SPACING), "Places": places}
    return {
        "Id": subscription.id,
        "Jobs": [
            {
                "Id": id,
                "Steps": [{"Script": x.script, "Request": session.request(x)} for x in job.steps],
                "Timeout": job.timeout,
                "Every": float(job.every),
                "Due": max(job.due - time.monotonic(), 0.0),
                "Conditional": job.conditional,
                "Stateful": job.stateful,
                "Gate": gate,
            }
            for id, job in enumerate(subscription.jobs)
        ],
    }
