"""Matches the stored alerts against the playbooks as they are now."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from remediator.config.alert_matching import AlertMatcher
from remediator.model.alerts import Firing
from remediator.store.alerts import StoredAlert


class AlertChange(NamedTuple):
    """Some alerts were first heard of, or their resolution was."""

    time: float
    resolved: bool
    firing: list[Firing]


@dataclass
class PastAlerts:
    changes: list[AlertChange] = field(default_factory=list)
    """In time order."""
    left_out: Counter[str] = field(default_factory=Counter)
    """How many alerts opened nothing for each reason."""

    @property
    def nodes(self) -> Iterator[str]:
        return (firing.node for change in self.changes for firing in change.firing)


def match_alerts(matcher: AlertMatcher, stored: Iterable[StoredAlert]) -> PastAlerts:
    past, changes = PastAlerts(), dict[tuple[float, bool], list[Firing]]()
    for each in stored:
        matched, heard = matcher.match(each.alert, each.groups), each.first_heard
        if matched.miss:
            past.left_out[matched.miss.why] += 1
        for playbook, target, key, node, fresh_for in matched.taken:
            firing = Firing(each.seq, each.alert, playbook, target, key, node, heard, each.began)
            if each.resolution_heard == heard:
                past.left_out["It had resolved when it came."] += 1
            elif heard > each.began + fresh_for:
                past.left_out[f"It was stale for {playbook} when it came."] += 1
            else:
                changes.setdefault((heard, False), []).append(firing)
                if each.resolution_heard is not None:
                    changes.setdefault((each.resolution_heard, True), []).append(firing)
    past.changes = [AlertChange(*when, changes[when]) for when in sorted(changes)]
    return past
