"""A reading that has not moved: `{stuck: queue.local, for: 10m}`."""

from math import inf

from pydantic import Field

from remediator.detect.conditions.check import UNKNOWN, CheckResult, CheckState, ProbeBased
from remediator.detect.conditions.keys import ProbeKeys
from remediator.model.templates import interval
from remediator.model.values import Duration


class Condition(ProbeKeys):
    stuck: str
    for_: Duration = Field(alias="for")

    reads = ProbeKeys.reads | {"for_": interval}

    def check(self, context):
        return StuckCheck(self.probe_in(context, self.for_), context.seconds(self.for_))


class StuckCheck(ProbeBased):
    def __init__(self, probe, lasting):
        super().__init__(probe, lasting)
        self._lasting, self._moved = lasting, inf

    def take_sample(self, sample):
        last = self.last
        if last and sample.time <= last.time:
            return False
        if not last or sample.value != last.value or sample.time - last.time > self.stale:
            self._moved = sample.time
        self.last = sample
        return True

    def judge(self, key, since, at):
        last = self.last
        if last is None or last.value is None or at - last.time > self.stale:
            return UNKNOWN
        if last.time - max(self._moved, since) < self._lasting:
            return CheckResult(CheckState.PENDING, self._moved)
        return CheckResult(CheckState.HOLDS, self._moved, samples=(last,))

    def describe(self, key, since, at):
        return f"{self.probe.name} stuck: last read {self.last and self.last.value}"
