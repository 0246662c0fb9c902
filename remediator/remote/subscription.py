"""One node's jobs in a stream, and the answers that wait to be read."""

import json
import threading
from collections import deque
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import count

from remediator.common.loop import Signal
from remediator.model.text import clip
from remediator.model.times import format_duration
from remediator.remote.accounts import Accounts
from remediator.remote.errors import Failed, Interrupted, LogonRefused, RemoteError, Unknown
from remediator.remote.jobs import OUTPUT_LIMIT, ScriptJob
from remediator.remote.session import Output, read_answer

_ids = count(1)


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
class Message:
    kind: str
    job: int
    step: int
    began: float
    took: float
    body: bytes


class Subscription:
    """One thread at a time reads it, and any thread may close it."""

    def __init__(
        self, node: str, jobs: Sequence[RepeatedJob], accounts: Accounts, wake: Callable[[], None]
    ) -> None:
        """`wake` is called whenever there is something new to read. It must not block."""
        self.id = next(_ids)
        self.jobs = jobs
        self.hop = next((x.second_hop for job in jobs for x in job.steps if x.second_hop), None)
        self.leave: Callable[[Subscription], None] | None = None
        """Takes it out of its stream."""
        self._wake, self._progress = wake, Signal()
        self._node = node
        self._accounts = accounts
        self._changed = threading.Condition()
        self._messages: deque[Message] = deque()
        self._error: Exception | None = None
        self._in_hand = False

    def next(self, timeout: float) -> Answer | None:
        """The next answer, or None after `timeout`. Raises `RemoteError` once the stream ends."""
        with self._changed:
            self.rest()
            if not self._changed.wait_for(lambda: self._messages or self._error, timeout):
                return None
            if not self._messages:
                raise copy(self._error or Interrupted())  # Its traceback will hold `self`.
            self._in_hand = True
            message = self._messages.popleft()
        return self._read(message)

    def rest(self) -> bool:
        """Say that the last answer has been dealt with. Returns whether nothing else waits."""
        with self._changed:
            self._in_hand = False
            self._progress.set()
            return not (self._messages or self._error)

    def close(self) -> None:
        """Answers that have already come can still be read."""
        self.end(Interrupted())
        if leave := self.leave:
            self.leave = None
            leave(self)

    def close_if_held_off(self) -> None:
        try:
            self._accounts.check_hop(self.hop)
        except LogonRefused:
            self.close()

    def put(self, message: Message) -> None:
        with self._changed:
            if not self._error:
                self._messages.append(message)
                self._changed.notify_all()
        self._wake()

    def end(self, error: Exception) -> None:
        with self._changed:
            self._error = self._error or error
            self._changed.notify_all()
        self._progress.set()
        self._wake()

    async def wait_until_dealt_with(self) -> None:
        while not self._is_dealt_with():
            await self._progress.wait(60)

    def _is_dealt_with(self) -> bool:
        with self._changed:
            return bool(self._error) or not (self._messages or self._in_hand)

    def _read(self, message: Message) -> Answer:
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
