"""Stores what senders deliver about alerts, so that one fault has one row.

Deliveries are repeated, come from a pair of senders, and come in any order. Only the sender's own
times are compared with each other, so its clock need not agree with ours.
"""

from dataclasses import replace
from typing import Literal

from remediator.config.alert_matching import AlertMatcher
from remediator.model.alerts import Alert
from remediator.model.base import canonical, sha256
from remediator.model.notices import Notice
from remediator.model.text import counted
from remediator.model.times import format_duration, iso
from remediator.store import alerts, audit, incidents, outbox, runs
from remediator.store.alerts import StoredAlert
from remediator.store.database import Tx, time_of

Effect = Literal["new", "repeat", "resolved", "late"]

TWINS = 120.0
"""Two monitoring servers notice one fault up to about this many seconds apart."""
LATEST_FIRING = 600.0
"""Alertmanager delivers no firing this many seconds after its resolution. It does resolve an alert
that Prometheus could not renew, and then fires it again with the old start."""
STALE_LISTED = 10


def _began_before(start: float | None, started_at: float | None, ended_at: float | None) -> bool:
    """Whether what began at `start` is covered by a resolution with these times."""
    if start is None or (started_at is None and ended_at is None):
        return True
    if started_at is None:
        return ended_at is not None and start <= ended_at
    return start <= started_at or (ended_at is not None and start < ended_at)


def _is_over(start: float | None, stored: StoredAlert) -> bool:
    """Whether a firing that began at `start` is known to have resolved."""
    if start is None or not stored.resolved:
        return False
    if stored.latest_start is None and stored.resolved_at is None:
        return _began_before(start, None, stored.resolution_heard)
    return _began_before(start, stored.latest_start, stored.resolved_at)


def _repeats(resolution: Alert, stored: StoredAlert) -> bool:
    """Whether a resolution's own times show that it is about a fault that is known to be over."""
    if resolution.started_at is None:
        return resolution.resolved_at is not None and resolution.resolved_at == stored.resolved_at
    return _is_over(resolution.started_at, stored)


def _later(*times: float | None) -> float | None:
    return max((time for time in times if time is not None), default=None)


class Delivery:
    """Some alerts from one sender, within the transaction that stores them."""

    def __init__(
        self, tx: Tx, matcher: AlertMatcher, sender: str, groups: list[str] | None
    ) -> None:
        self._tx, self._matcher, self._now = tx, matcher, time_of(tx)
        self._sender, self._groups = sender, groups
        self._stale: dict[str, list[str]] = {}

    def store(self, alert: Alert) -> tuple[Effect, StoredAlert]:
        known = alerts.alike(self._tx, self._identity(alert))
        return (self._resolve if alert.resolved else self._fire)(alert, known)

    def _identity(self, alert: Alert) -> str:
        """The groups are part of it, so that one team's token cannot resolve another's alerts."""
        groups = None if self._groups is None else sorted({x.casefold() for x in self._groups})
        return sha256(canonical([alert.source, alert.id, groups]))[:32]

    def _fire(self, alert: Alert, known: list[StoredAlert]) -> tuple[Effect, StoredAlert]:
        start = alert.started_at
        since = self._now - LATEST_FIRING if alert.source == "alertmanager" else 0
        ended = (x for x in reversed(known) if _is_over(start, x))
        if over := next((x for x in ended if (x.resolution_heard or 0) >= since), None):
            return "late", self._heard(over)
        for stored in (x for x in reversed(known) if not x.resolved):
            # A much later start is a new fault, although no resolution has come for the last one.
            twins_until = (stored.started_at or stored.first_heard) + TWINS
            if start is None or start <= max(twins_until, stored.latest_start or 0):
                # Zabbix raises a problem's severity under the same id.
                texts = {"labels": alert.labels, "annotations": alert.annotations}
                latest = _later(stored.latest_start, start, alert.latest_start)
                return "repeat", self._match(self._heard(stored, latest_start=latest, **texts))
        return "new", self._match(self._add(alert))

    def _resolve(self, alert: Alert, known: list[StoredAlert]) -> tuple[Effect, StoredAlert]:
        times = alert.started_at, alert.resolved_at
        ended = [x for x in known if not x.resolved and _began_before(x.started_at, *times)]
        if any(_repeats(alert, x) for x in known):
            # A repeat about an earlier fault says nothing of one whose start is not known.
            ended = [x for x in ended if x.started_at is not None]
        if ended:
            first, *_ = [self._end(stored, alert) for stored in ended]
            return "resolved", first
        for stored in (x for x in known if x.resolved):
            if times == (None, None) or _repeats(alert, stored):
                resolved_at = _later(stored.resolved_at, alert.resolved_at)
                return "repeat", self._heard(stored, resolved_at=resolved_at)
        # The row is kept so that the firing, which may still be on its way, starts nothing.
        return "resolved", self._match(self._add(alert))

    def _end(self, stored: StoredAlert, alert: Alert) -> StoredAlert:
        again = not _began_before(stored.latest_start, alert.started_at, alert.resolved_at)
        ended = self._heard(
            stored,
            resolution_heard=self._now,
            resolved_at=alert.resolved_at,
            resolved_because=alert.resolved_because,
            annotations=stored.annotations | alert.annotations,
            latest_start=_later(
                stored.started_at if again else stored.latest_start, alert.started_at
            ),
        )
        for match in alerts.MATCHES.all(self._tx, alert=stored.seq):
            incident = incidents.find(self._tx, match.incident) if match.incident else None
            if incident and incident.closed_at is None:
                self._record("alert.resolved", f"says that {stored.alert} has resolved", incident)
        if again:
            # What looked like a twin's start was the next fault, which overtook this resolution.
            self._match(self._add(replace(stored.alert, started_at=stored.latest_start)))
        return ended

    def _add(self, alert: Alert) -> StoredAlert:
        return alerts.add(
            self._tx,
            identity=self._identity(alert),
            source=alert.source,
            id=alert.id,
            name=alert.name,
            labels=alert.labels,
            annotations=alert.annotations,
            sender=self._sender,
            groups=self._groups,
            started_at=alert.started_at,
            latest_start=alert.latest_start or alert.started_at,
            resolved_at=alert.resolved_at if alert.resolved else None,
            resolved_because=alert.resolved_because if alert.resolved else "",
            first_heard=self._now,
            last_heard=self._now,
            resolution_heard=self._now if alert.resolved else None,
            deliveries=1,
            miss="",
            why="",
        )

    def _heard(self, stored: StoredAlert, **columns: object) -> StoredAlert:
        counts = {"last_heard": self._now, "deliveries": stored.deliveries + 1}
        return alerts.change(self._tx, stored, **counts, **columns)

    def _match(self, stored: StoredAlert) -> StoredAlert:
        """Each repeat is matched afresh, because the site may have been corrected since."""
        tx, matched = self._tx, self._matcher.match(stored.alert, self._groups)
        before = {match.playbook: match for match in alerts.MATCHES.all(tx, alert=stored.seq)}
        if before:
            alerts.unmatch(tx, stored.seq)
        for playbook, target, key, node, fresh_for in matched.taken:
            if playbook in before and before[playbook].incident:
                continue
            latest = None if stored.resolved else incidents.latest_alike(tx, playbook, target, key)
            incident = latest if latest and latest.closed_at is None else None
            stale_at = stored.began + fresh_for
            about = {"playbook": playbook, "target": target, "key": key, "node": node}
            joins = incident.id if incident else None
            alerts.MATCHES.add(tx, alert=stored.seq, **about, stale_at=stale_at, incident=joins)
            if incident:
                self._record("alert.joined", f"says that {stored.alert} is firing too", incident)
            elif stale_at < self._now and not (stored.resolved or playbook in before):
                self._stale.setdefault(node, []).append(
                    f"{stored.alert} began at {iso(stored.began)}, and {playbook} takes only"
                    f" alerts that began within {format_duration(fresh_for)}."
                )
        if not matched.taken and any(match.incident for match in before.values()):
            return stored
        miss, why = matched.miss or ("", "")
        return alerts.change(tx, stored, node=matched.node, miss=miss, why=why)

    def _record(self, kind: str, says: str, incident: incidents.Incident) -> None:
        summary = f"{self._sender} {says}"
        audit.append(self._tx, kind, summary, node=incident.node, incident=incident.id)
        if incident.run:
            runs.wake(self._tx, incident.run)

    def report_stale(self) -> None:
        """People may be counting on a playbook to deal with these faults."""
        for node, lines in self._stale.items():
            title = f"Nothing is done about {counted(len(lines), 'stale alert')} on {node}"
            shown = lines[:STALE_LISTED]
            audit.append(self._tx, "alert.stale", f"{title}: {' '.join(shown)}", node=node)
            remedy = "Deal with the fault by hand, or give the trigger a longer `within`."
            notice = Notice(title=title, lines=[*shown, remedy], severity="warning", node=node)
            outbox.post(self._tx, notice)
