"""Decides whether a fix worked, using only what was measured after it.

A round is one `timeout` long. A reading that is falling towards its limit earns another round.
"""

from collections.abc import Sequence
from math import inf

from remediator.actions.declaration import Catalogue
from remediator.detect.alerts import awaits_resolution
from remediator.detect.check_tree import CheckTree
from remediator.detect.conditions.check import (
    SLACK,
    AllOf,
    Check,
    CheckState,
    EventBased,
    Joined,
    ProbeBased,
)
from remediator.detect.conditions.kinds.alert_resolved import ResolvedCheck
from remediator.detect.conditions.kinds.probe import ProbeCheck
from remediator.detect.playbook import Detectable
from remediator.model.alerts import Alert
from remediator.model.errors import UserError
from remediator.model.facts import Event, Fact, Sample
from remediator.model.outcomes import Verdict
from remediator.model.templates import Context, duration

TIMEOUT_MARGIN = 300.0
"""The seconds that are added to the longest `for` to make the default `timeout`."""
ALERT_TIMEOUT = 900.0
"""The shortest default `timeout` with `alert_resolved`. Alertmanager alone may hold a resolution
back for five minutes, and Prometheus takes time to notice it."""
NOT_MEASURED = "not measured by Remediator: an alert also resolves when its monitoring stops"
MOST_MOVES = 3
"""How many rounds in which the cluster's owner changed may earn another round. Each owner's fall is
measured afresh, so a group that keeps moving could otherwise be verified for ever."""


class _Trend:
    """Tracks whether one probe's unhealthy readings fall or persist, in one round on one owner.

    Healthy readings are ignored, so a counter that is reset to zero for a moment has not fallen.
    """

    def __init__(self, check: ProbeBased, timeout: float) -> None:
        self._check, self._timeout = check, timeout
        self._below = check.limits.below if isinstance(check, ProbeCheck) else None
        self._node: str | None = None
        self._last_read = -inf
        # The unhealthy readings since the last gap: how many, and the times of the first and last.
        self._count, self._first, self._last = 0, 0.0, 0.0
        # For a `below` limit: the value that the fall is measured from, and the latest value.
        self._from = self._latest = -inf
        self._may_rise = True
        self._moved, self._moves = False, 0

    def add(self, sample: Sample) -> None:
        state = self._check.judge("", -inf, sample.time).state
        if state is CheckState.UNKNOWN:
            return
        if self._node not in (None, sample.node):
            self._count, self._from, self._latest = 0, -inf, -inf
            self._may_rise = self._moved = True
        # The clock may have jumped during a gap, so the time that the fix has had is unknown.
        if not 0 < sample.time - self._last_read <= self._check.stale:
            self._count = 0
        self._node, self._last_read = sample.node, sample.time
        if state is CheckState.FAILS:
            if not self._count:
                self._first = sample.time
            self._count, self._last = self._count + 1, sample.time
        if self._below is not None and sample.value is not None and sample.value >= self._below:
            self._latest = sample.value
            # A counter may rise again after a restart, so an owner's first round measures from its
            # peak. Doing so in later rounds would let a sawtooth earn more time for ever.
            if self._may_rise:
                self._from = max(self._from, sample.value)

    def _falls(self, tenths: float) -> bool:
        return (
            self._from > 0
            and self._latest * 10 <= self._from * (10 - tenths)
            and self._moves + self._moved <= MOST_MOVES
        )

    @property
    def fell(self) -> bool:
        return self._falls(1)

    @property
    def persists(self) -> bool:
        """Whether there are enough readings to say that the fault is not going away."""
        half, span = self._timeout / 2, self._last - self._first
        needed = 3 if self._check.probe.every < half else 2
        # Readings that cover part of a round need to fall by only that part of a tenth.
        return self._count >= needed and span >= half and not self._falls(span / self._timeout)

    def next_round(self) -> None:
        """The last reading of one round is the first of the next."""
        self._count, self._first = min(self._count, 1), self._last
        self._from, self._moves = self._latest, self._moves + self._moved
        self._may_rise = self._moved = False


class Verifier:
    """Judges a playbook's `verify` on one target, from the facts that are dated `since` or
    later."""

    def __init__(
        self,
        playbook: Detectable,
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
            least = ALERT_TIMEOUT if awaits_resolution(written) else 0
            self.timeout = max(max(lasting) + TIMEOUT_MARGIN, least)
        else:
            self.timeout = duration(written.timeout, context)
        self._verify = CheckTree(written, playbook, context, catalogue, timeout=self.timeout)
        self.filters, self.probes = self._verify.filters, self._verify.probes
        self._resolutions = self._verify.leaves(ResolvedCheck)
        self.awaits_resolution = bool(self._resolutions)
        self.reads_nodes = len(list(written.leaves())) > len(self._resolutions)
        self.span = inf if self._verify.timers else self._verify.root.span
        """If the readings have not changed for this long, more of them cannot make `verify`
        hold."""
        self.deadline = since + self.timeout
        """When a verdict is next due. `verdict` may postpone it."""
        self._round_ends = self.deadline
        self._target, self._since = target, since
        self._trends = {check: _Trend(check, self.timeout) for check in self._verify.readers}
        # Long enough for a whole round of readings, however slow the probe is.
        self._max_wait = self.timeout + max((check.stale for check in self._trends), default=SLACK)
        self._waiting = False
        """True if the round has ended with too few readings to judge the fix."""
        self._verify.tick(since)

    def feed(self, fact: Fact) -> None:
        if fact.time < self._since:
            return
        if isinstance(fact, Event):
            self._verify.add_event(fact)
        elif not isinstance(fact, Sample):
            self._verify.watermark.feed(fact)
        elif fact.target == self._target:
            for check in self._verify.add_sample(fact):
                self._trends[check].add(fact)

    def set_alerts(self, alerts: Sequence[Alert]) -> None:
        """Takes the incident's alerts, as they stand now."""
        for check in self._resolutions:
            check.alerts = alerts

    def is_hearsay(self, now: float) -> bool:
        """Whether `verify` holds only because alerts have resolved."""
        return self.awaits_resolution and self._verify.root.judge("", self._since, now).hearsay

    def holds(self, now: float) -> bool:
        self._verify.tick(now)
        return self._verify.root.judge("", self._since, now).state is CheckState.HOLDS

    def reads_unhealthy(self, now: float) -> bool:
        """Whether the probes in `verify` read unhealthy, rather than healthy or unknown.

        True if `verify` has no probes.
        """
        return self._sick(self._verify.root, now) is not False

    def _sick(self, check: Check, now: float) -> bool | None:
        if isinstance(check, ProbeBased):
            return check.judge("", self._since, now).state is CheckState.FAILS
        parts = check.parts if isinstance(check, Joined) else ()
        answers = [sick for part in parts if (sick := self._sick(part, now)) is not None]
        if not answers:
            return None
        return any(answers) if isinstance(check, AllOf) else all(answers)

    def verdict(self, now: float) -> Verdict | None:
        """The verdict on the fix, or None if the caller should wait for more facts."""
        if self.holds(now):
            self._waiting = False
            return Verdict.HELD
        if now < self._round_ends:
            return None
        root = self._verify.root
        finding = root.judge("", self._since, now)
        if finding.state is CheckState.PENDING and finding.began <= self.deadline:
            return None
        if finding.state is CheckState.UNKNOWN:
            if not (self._waiting or self._readings_are_late(now)):
                return Verdict.UNREADABLE
        elif any(trend.fell for trend in self._trends.values()):
            for trend in self._trends.values():
                trend.next_round()
            self.deadline = self._round_ends = now + self.timeout
            self._waiting = False
            return None
        elif self._refuted(root, now):
            self._waiting = False
            return Verdict.FAILED
        if not self._waiting:
            # Count from now, since a controller that was frozen may be long past the deadline.
            self._waiting, self.deadline = True, now + self._max_wait
        return None if now < self.deadline else Verdict.UNREADABLE

    def _readings_are_late(self, now: float) -> bool:
        """Whether readings are only missing or the controller was frozen, so waiting may help."""
        watermark = self._verify.watermark
        if self.filters and watermark.first == inf and not watermark.lost(self._since, now):
            return True
        return now > self._round_ends + SLACK or any(
            check.last is None or now - check.last.time > check.stale for check in self._trends
        )

    def _refuted(self, check: Check, now: float) -> bool:
        """Whether enough was measured to say that the check is not met."""
        if isinstance(check, Joined):
            parts = (self._refuted(part, now) for part in check.parts)
            return any(parts) if isinstance(check, AllOf) else all(parts)
        finding = check.judge("", self._since, now)
        if isinstance(check, ProbeBased):
            return finding.state is CheckState.FAILS and self._trends[check].persists
        if isinstance(check, ResolvedCheck):
            # A controller that was frozen could not be told, so the sender gets time to try again.
            waited = now >= self.deadline if self._waiting else now <= self._round_ends + SLACK
            return finding.state is CheckState.FAILS and waited
        if finding.state is CheckState.PENDING:
            return finding.began > self._round_ends
        if isinstance(check, EventBased) and finding.state is CheckState.FAILS:
            return self._verify.watermark.until >= self._round_ends - self.timeout / 2
        return finding.state is CheckState.FAILS

    def describe(self) -> str:
        """Describes, for people, what `verify` requires and what was last read."""
        verify = self._verify
        read = (check.last.time for check in verify.readers if check.last)
        latest = max([self._since, verify.watermark.until, *read])
        text = verify.root.describe("", self._since, latest)
        if self.is_hearsay(latest):
            return f"{text} ({NOT_MEASURED})"
        lacks_readings = self._waiting and self.reads_nodes
        return f"{text}; too few readings to judge the fix" if lacks_readings else text
