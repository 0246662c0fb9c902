"""Follows one rule's trigger over time, and suppresses repeat matches for the same incident."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, nextafter

from remediator.detect.check_tree import CheckTree
from remediator.detect.conditions.check import CheckResult, CheckState
from remediator.detect.conditions.events import LATE, MAX_AGE
from remediator.detect.rule import Rule
from remediator.model.alerts import Firing
from remediator.model.facts import Event, Heard, Match, Sample


@dataclass(slots=True)
class _History:
    """What is remembered of the last incident for one `per` key."""

    live: bool = False
    matched: float | None = None
    since: float = -inf
    cooled: float = -inf


_NO_HISTORY = _History()


class Tracker:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self._histories: dict[str, _History] = {}
        self._prune_above, self._prune_at = 64, -inf
        # Reading a secret can fail, and that must not happen while a fact is being matched.
        self._trigger = rule.trigger() if rule.has_secrets else None

    @property
    def trigger(self) -> CheckTree:
        """It is built on first use, because most rules of a large site never get a fact."""
        if self._trigger is None:
            self._trigger = self.rule.trigger()
        return self._trigger

    @property
    def fault(self) -> str:
        """Why the last event that `where` or `per` failed on was left out."""
        return self._trigger.matcher.fault if self._trigger else ""

    def event(self, event: Event) -> list[Match]:
        trigger = self.trigger
        trigger.add_event(event)
        key = trigger.counted_for
        matches = [] if key is None else self.look(key, event.time)
        if self.rule.playbook.per:
            self._forget_if_due(event.time)
        return matches

    def sample(self, sample: Sample) -> list[Match]:
        return self._look_at_all(sample.time) if self.trigger.add_sample(sample) else []

    def alerts(self, firing: Sequence[Firing]) -> list[Match]:
        """Takes them all before it looks, so that a whole group is the evidence of one match."""
        earliest: dict[str, float] = {}
        for each in firing:
            earliest[each.key] = min(each.time, earliest.get(each.key, inf))
            for check in self.trigger.receivers:
                check.take_alert(each)
        # Another controller, whose clock differs, may have stored the alert.
        times = {key: max(time, self.since(key)) for key, time in earliest.items()}
        matches = [match for key, time in times.items() for match in self.look(key, time)]
        if earliest:
            self._forget_if_due(max(earliest.values()))
        return matches

    def drop_alert(self, firing: Firing) -> None:
        for check in self.trigger.receivers:
            check.drop_alert(firing)

    def heard(self, heard: Heard) -> list[Match]:
        watermark = self.trigger.watermark
        before = watermark.of(heard.node)
        watermark.feed(heard)
        # A `not_followed_by` wait may have run out at any time since the node was last heard.
        return self._look_at_all(watermark.until, after=before - LATE)

    def tick(self, now: float) -> list[Match]:
        return self._look_at_all(now) if self.trigger.tick(now) else []

    def hold(self, key: str) -> None:
        self._histories.setdefault(key, _History()).live = True

    def close(self, key: str, at: float, cooled: float) -> None:
        history = self._histories.setdefault(key, _History())
        history.live, history.since, history.cooled = (
            False,
            max(history.since, at),
            max(history.cooled, cooled),
        )
        if key:
            for check in self.trigger.listeners:
                check.drop_before(key, history.since)

    def since(self, key: str) -> float:
        """The time from which facts count for a key. It is infinite while its incident is open."""
        history = self._histories.get(key, _NO_HISTORY)
        return inf if history.live else history.since

    def _look_at_all(self, at: float, after: float | None = None) -> list[Match]:
        keys = dict.fromkeys(["", *self.trigger.held_keys()])
        matches = [match for key in keys for match in self.look(key, at, after)]
        if len(keys) > 1:
            self._forget(at)
        return matches

    def look(self, key: str, at: float, after: float | None = None) -> list[Match]:
        """Judges the trigger at `at`, and at the times of later facts that have already arrived."""
        history = self._histories.get(key, _NO_HISTORY)
        if history.live:
            return []
        root = self.trigger.root
        later = root.moments(key, at if after is None else after)
        for moment in sorted({at, *later}) if later else (at,):
            if moment >= history.since:
                finding = root.judge(key, history.since, moment)
                if finding.state is CheckState.HOLDS and self._is_new(
                    key, history, finding, moment
                ):
                    return [self._match(key, finding, moment)]
        return []

    def _is_new(self, key: str, history: _History, finding: CheckResult, at: float) -> bool:
        if finding.events or finding.alerts:
            return True
        # All keys share the probes and schedules, so a match for a key needs an event or an alert.
        if key:
            return False
        last = history.since if history.matched is None else history.matched
        return finding.scheduled or finding.began > last or at >= history.cooled

    def _match(self, key: str, finding: CheckResult, at: float) -> Match:
        self._histories[key] = _History(live=True, matched=at, since=nextafter(at, inf))
        for check in self.trigger.receivers:
            check.drop_key(key)
        rule = self.rule
        # Prefer a sample's node, which is the owner. An event may be a copy in another node's log.
        evidence = finding.samples or finding.events or finding.alerts[:1]
        node = evidence[-1].node if evidence else rule.nodes[0]
        return Match(
            rule.playbook.name,
            rule.target,
            key,
            node,
            at,
            finding.events,
            finding.samples,
            finding.scheduled,
            finding.routine,
            finding.alerts,
        )

    def _size(self) -> int:
        return len(self._histories) + sum(check.size() for check in self.trigger.listeners)

    def _forget_if_due(self, now: float) -> None:
        if self._size() > self._prune_above:
            self._forget(now)
        elif now >= self._prune_at:
            self._forget_incidents(now)

    def _forget(self, now: float) -> None:
        for check in self.trigger.listeners:
            check.forget(now)
        self._forget_incidents(now)
        self._prune_above = 64 + 2 * self._size()

    def _forget_incidents(self, now: float) -> None:
        """A closed incident is remembered while an event from before its close can still come."""
        oldest = now - self.rule.horizon - MAX_AGE
        self._histories = {
            key: history
            for key, history in self._histories.items()
            if history.live or not key or history.since >= oldest
        }
        self._prune_at = now + self.rule.horizon
