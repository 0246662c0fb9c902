"""One rule's trigger over time: when it matches, and when it keeps quiet."""

from dataclasses import dataclass
from math import inf, nextafter

from remediator.detect.conditions.check import CheckResult, CheckState
from remediator.detect.conditions.events import LATE
from remediator.detect.rule import Rule
from remediator.model.facts import Event, Heard, Match, Sample


@dataclass(slots=True)
class _Past:
    """What a key's last incident leaves behind."""

    live: bool = False
    matched: float | None = None
    since: float = -inf
    cooled: float = -inf


_NO_PAST = _Past()


class Tracker:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.trigger = rule.trigger()
        self._pasts: dict[str, _Past] = {}
        self._crowded = 64

    def event(self, event: Event) -> list[Match]:
        self.trigger.add_event(event)
        key = self.trigger.counted_for
        matches = [] if key is None else self.look(key, event.time)
        if self.rule.playbook.per and self._size() > self._crowded:
            self._forget(event.time)
        return matches

    def sample(self, sample: Sample) -> list[Match]:
        return self._look_at_all(sample.time) if self.trigger.add_sample(sample) else []

    def heard(self, heard: Heard) -> list[Match]:
        watermark = self.trigger.watermark
        before = watermark.of(heard.node)
        watermark.feed(heard)
        # Silence has grown over a stretch, in any part of which a follower may have fallen due.
        return self._look_at_all(watermark.until, after=before - LATE)

    def tick(self, now: float) -> list[Match]:
        return self._look_at_all(now) if self.trigger.tick(now) else []

    def hold(self, key: str) -> None:
        self._pasts.setdefault(key, _Past()).live = True

    def close(self, key: str, at: float, cooled: float) -> None:
        past = self._pasts.setdefault(key, _Past())
        past.live, past.since, past.cooled = False, max(past.since, at), max(past.cooled, cooled)

    def since(self, key: str) -> float:
        """From when facts count for a key: never, while its incident is live."""
        past = self._pasts.get(key, _NO_PAST)
        return inf if past.live else past.since

    def _look_at_all(self, at: float, after: float | None = None) -> list[Match]:
        keys = dict.fromkeys(["", *(key for c in self.trigger.listeners for key in c.held_keys())])
        matches = [match for key in keys for match in self.look(key, at, after)]
        if len(keys) > 1:
            self._forget(at)
        return matches

    def look(self, key: str, at: float, after: float | None = None) -> list[Match]:
        """Judge at a fact's own time, and at those of later facts that arrived ahead of it."""
        past = self._pasts.get(key, _NO_PAST)
        if past.live:
            return []
        root = self.trigger.root
        later = root.moments(key, at if after is None else after)
        for moment in sorted({at, *later}) if later else (at,):
            if moment >= past.since:
                finding = root.judge(key, past.since, moment)
                if finding.state is CheckState.HOLDS and self._is_news(key, past, finding, moment):
                    return [self._match(key, finding, moment)]
        return []

    def _is_news(self, key: str, past: _Past, finding: CheckResult, at: float) -> bool:
        if finding.events:
            return True
        # Probes and schedules are shared by the keys, so on their own they speak for none.
        if key:
            return False
        last = past.since if past.matched is None else past.matched
        return finding.scheduled or finding.began > last or at >= past.cooled

    def _match(self, key: str, finding: CheckResult, at: float) -> Match:
        self._pasts[key] = _Past(live=True, matched=at, since=nextafter(at, inf))
        rule = self.rule
        # A sample is read on the owner, whereas an event may be a copy in another node's log.
        evidence = finding.samples or finding.events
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
        )

    def _size(self) -> int:
        return len(self._pasts) + sum(check.size() for check in self.trigger.listeners)

    def _forget(self, now: float) -> None:
        for check in self.trigger.listeners:
            check.forget(now)
        oldest = now - self.rule.horizon
        self._pasts = {
            key: past
            for key, past in self._pasts.items()
            if past.live or not key or past.since >= oldest
        }
        self._crowded = 64 + 2 * self._size()
