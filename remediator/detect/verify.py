"""Whether a fix worked, going only by what was measured after it."""

from math import inf

from remediator.actions.declaration import Catalogue
from remediator.conditions.check import AllOf, Check, Joined, Reader, State
from remediator.conditions.kinds.probe import ProbeCheck
from remediator.config.playbook import Playbook
from remediator.detect.conditions import Conditions
from remediator.model.errors import UserError
from remediator.model.facts import Event, Fact, Sample
from remediator.model.outcomes import Verdict
from remediator.notation.templates import Context, duration

SPARE = 300.0
"""With no `timeout`, what is allowed on top of the longest `for`."""


class _Drain:
    """Whether a `below` reading is on its way down.

    Only readings over the limit take part, so a counter that is zeroed for a moment is no fall.
    """

    def __init__(self, limit: float) -> None:
        self._limit = limit
        self._from = self._latest = -inf
        self._first_round = True

    def add(self, value: float) -> None:
        if value >= self._limit:
            self._latest = value
            # A counter may climb back after a restart. Later peaks would let a sawtooth go on.
            if self._first_round:
                self._from = max(self._from, value)

    def next_round(self) -> bool:
        """Whether it fell by a tenth in the round that has ended."""
        fell = self._from > 0 and self._latest * 10 <= self._from * 9
        self._from, self._first_round = self._latest, False
        return fell


class Verifier:
    def __init__(
        self,
        playbook: Playbook,
        context: Context,
        catalogue: Catalogue,
        *,
        target: str,
        since: float,
    ) -> None:
        written = playbook.verify
        if written is None:
            raise UserError(f"{playbook.name} has no `verify`")
        if written.timeout is None:
            lasting = (
                duration(getattr(leaf, "for_", 0) or 0, context) for leaf in written.leaves()
            )
            self.timeout = max(lasting) + SPARE
        else:
            self.timeout = duration(written.timeout, context)
        self._verify = Conditions(written, playbook, context, catalogue, timeout=self.timeout)
        self.filters, self.probes = self._verify.filters, self._verify.probes
        self.deadline = since + self.timeout
        self._target, self._since = target, since
        self._drains = {
            check: _Drain(check.limits.below)
            for check in self._verify.leaves(ProbeCheck)
            if check.limits.below is not None
        }
        self._verify.tick(since)

    def feed(self, fact: Fact) -> None:
        if fact.time < self._since:
            return
        if isinstance(fact, Event):
            self._verify.add_event(fact)
        elif not isinstance(fact, Sample):
            self._verify.hearing.feed(fact)
        elif fact.target == self._target:
            took = self._verify.add_sample(fact)
            for check, drain in self._drains.items():
                if check in took and check.value is not None:
                    drain.add(check.value)

    def holds(self, now: float) -> bool:
        self._verify.tick(now)
        return self._verify.root.judge("", self._since, now).state is State.HOLDS

    def sick(self, now: float) -> bool:
        """Whether its probes measurably read unhealthy. True if it has none."""
        return self._sick(self._verify.root, now) is not False

    def _sick(self, check: Check, now: float) -> bool | None:
        if isinstance(check, Reader):
            return check.judge("", self._since, now).state is State.FAILS
        parts = check.parts if isinstance(check, Joined) else ()
        answers = [sick for part in parts if (sick := self._sick(part, now)) is not None]
        if not answers:
            return None
        return any(answers) if isinstance(check, AllOf) else all(answers)

    def verdict(self, now: float) -> Verdict | None:
        """None while it should wait."""
        if self.holds(now):
            return Verdict.HELD
        if now < self.deadline:
            return None
        finding = self._verify.root.judge("", self._since, now)
        if finding.state is State.UNKNOWN:
            return Verdict.UNREADABLE
        if finding.state is State.PENDING and finding.began <= self.deadline:
            return None
        fell = [drain.next_round() for drain in self._drains.values()]
        if any(fell):
            self.deadline = now + self.timeout
            return None
        return Verdict.FAILED

    def describe(self) -> str:
        """What is wanted and what was last read, for people."""
        verify = self._verify
        read = (check.last.time for check in verify.readers if check.last)
        latest = max([self._since, verify.hearing.until, *read])
        return verify.root.describe("", self._since, latest)
