"""The watch on one node: its events and its probes' readings, as they come."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from remediator.model.facts import EventFilter, Probe, Sample
from remediator.model.text import one_line
from remediator.model.times import format_duration
from remediator.remote import actions
from remediator.remote import fleet as fleets
from remediator.remote.errors import Failed, Interrupted, NotSent, RemoteError, Unknown
from remediator.remote.events import Batch, Bookmarks, events_job, read_batch
from remediator.remote.fleet import OWNER, Fleet, member_called
from remediator.remote.jobs import CLOCK, ScriptJob
from remediator.remote.session import Output
from remediator.remote.subscription import Answer, RepeatedJob

GATEWAY_LOOK_EVERY = 2.0
"""Seconds between reads of the logs of a node behind a gateway. Each is a logon, so none waits."""
_MARGIN = 60.0
"""Seconds for opening a session, on top of the time that the node allows a read of its logs."""


@dataclass(frozen=True)
class Scheduled:
    probe: Probe
    every: float
    due: float = 0
    """When it is first read, on the monotonic clock."""
    owner: Literal["", "asked", "needed"] = ""
    """Whether `cluster.owner` is read just before, and whether only the owner reads the probe."""


@dataclass(frozen=True)
class Reading:
    probe: Probe
    owner: Sample | None
    """The reading of `cluster.owner`, if that was asked."""
    sample: Sample | None
    """None if only the owner reads the probe, and the node is not known to be the owner."""


class Watch:
    """One thread reads it, and any thread may close it. It must be closed after an error too."""

    def __init__(
        self,
        fleet: Fleet,
        node: str,
        filters: Sequence[EventFilter],
        bookmarks: Bookmarks,
        schedule: Sequence[Scheduled],
        *,
        wait: float,
        wake: Callable[[], None] = lambda: None,
        for_fixes: bool = False,
    ) -> None:
        """If no wanted event comes, a batch with none comes every `wait` seconds.

        `wake` is called when there is news. With `for_fixes`, a fix may take the watch's shell.
        """
        self._fleet, self._site, self._node = fleet, fleet.site, fleet.node(node)
        self._filters, self._bookmarks, self._schedule = filters, bookmarks, schedule
        self._patience = wait + fleets.PROBE_TIMEOUT + _MARGIN
        self._waited = 0.0
        self._resting_since: float | None = None
        self._owners: dict[int, Sample] = {}
        every, wait = (GATEWAY_LOOK_EVERY, 0) if self._node.via else (0, wait)
        logs = events_job(self._site.inventory, self._node, filters, bookmarks, wait)
        fleet.accounts.check_hop(logs.second_hop)
        self._steps = [self._steps_for(each) for each in schedule]
        jobs = [RepeatedJob((logs,), wait + fleets.PROBE_TIMEOUT, every, stateful=True)]
        for each, steps in zip(schedule, self._steps, strict=True):
            sent, only_owner = _sendable(steps), each.owner == "needed"
            jobs.append(RepeatedJob(sent, fleets.PROBE_TIMEOUT, each.every, each.due, only_owner))
        self._subscription = fleet.subscribe(node, jobs, wake, for_fixes=for_fixes)

    def close(self) -> None:
        self._subscription.close()

    def next(self, timeout: float) -> Batch | Reading | None:
        """The next news, or None if there is none within `timeout` seconds.

        Raises `RemoteError` if the watch has broken, and `Interrupted` if it only needs renewing.
        A new watch then goes on from the bookmarks of the last batch.
        """
        began, self._resting_since = self._resting_since or time.monotonic(), None
        answer = self._subscription.next(max(min(timeout, self._patience - self._waited), 0))
        self._waited += time.monotonic() - began
        self._follow_reload()
        if answer and answer.job == 0:
            return self._batch(answer)
        if self._waited >= self._patience:
            raise Unknown(f"{self._node.name} said nothing in {format_duration(self._waited)}.")
        return self._reading(answer) if answer else None

    def rest(self) -> float:
        """For a reader that waits to be woken: the most seconds until it must call `next` again."""
        self._resting_since = time.monotonic()
        return max(self._patience - self._waited, 0) if self._subscription.rest() else 0

    def _follow_reload(self) -> None:
        if self._site is self._fleet.site:
            return
        self._site = self._fleet.site
        steps = [self._steps_for(each) for each in self._schedule]
        moved = self._fleet.node(self._node.name) != self._node
        if moved or not all(map(_same, steps, self._steps)):
            raise Interrupted

    def _batch(self, answer: Answer) -> Batch:
        if isinstance(answer.result, RemoteError):
            raise answer.result
        batch = read_batch(self._node.name, self._filters, self._bookmarks, answer.result)
        self._bookmarks, self._waited = batch.bookmarks, 0
        return batch

    def _reading(self, answer: Answer) -> Reading | None:
        at = answer.job - 1
        scheduled, sent = self._schedule[at], self._steps[at]
        # A secret may have changed, or the wait after a refused password be over.
        steps = self._steps_for(scheduled)
        if not _same(steps, sent):
            self.close()
        if isinstance(sent[answer.step], str):
            if not isinstance(why := steps[answer.step], str):
                return None
            answer = replace(answer, result=NotSent(why))
        if answer.step == len(steps) - 1:
            owner = self._owners.pop(at, None)
            return Reading(scheduled.probe, owner, self._sample(scheduled.probe, answer))
        owner = self._owner(answer)
        if scheduled.owner == "needed" and not owner.value:
            return Reading(scheduled.probe, owner, None)
        if answer.ends_round:
            return Reading(scheduled.probe, owner, self._sample(scheduled.probe, answer))
        self._owners[at] = owner
        return None

    def _owner(self, answer: Answer) -> Sample:
        """Unknown too if the owner is not in the inventory, since nobody then reads the probes."""
        owner = self._sample(OWNER, answer)
        if owner.value == 0 and self._node.cluster:
            try:
                member_called(self._site.inventory, self._node.cluster, owner.detail)
            except Failed as error:
                return replace(owner, value=None, detail=one_line(str(error), 1000))
        return owner

    def _steps_for(self, scheduled: Scheduled) -> list[ScriptJob | str]:
        """The jobs of one reading. In place of one that cannot be sent is the reason."""
        owner = [self._job(OWNER, "run_check")] if scheduled.owner else []
        return [*owner, self._job(scheduled.probe, "run")]

    def _job(self, probe: Probe, part: str) -> ScriptJob | str:
        try:
            job = actions.probe_job(self._site, self._node, probe, part=part)
            self._fleet.accounts.check_hop(job.second_hop)
        except NotSent as error:
            return str(error)
        return job

    def _sample(self, probe: Probe, answer: Answer) -> Sample:
        def output() -> Output:
            if isinstance(answer.result, RemoteError):
                raise answer.result
            return answer.result

        return actions.sample_of(self._node.name, probe, answer.began, output)


def _same(one: list[ScriptJob | str], other: list[ScriptJob | str]) -> bool:
    return _sendable(one) == _sendable(other)


def _sendable(steps: list[ScriptJob | str]) -> tuple[ScriptJob, ...]:
    """For a probe that cannot be sent, the node only keeps time."""
    return tuple(CLOCK if isinstance(step, str) else step for step in steps)
