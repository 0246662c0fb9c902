"""Stored alerts, the playbooks that take each one, and the incidents that they belong to."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, bindparam, delete, exists, insert, select, update

from remediator.model.alerts import Alert, Firing
from remediator.model.grant import Grant
from remediator.store.database import Tx, time_of
from remediator.store.rows import Rows
from remediator.store.tables.watching import alert_matches, alerts, incidents

MISSED = "alert.missed"
"""The kind of audit record about an alert that no controller acted on in time."""


class StoredAlert(NamedTuple):
    """One time that an alert fired. The table describes the columns."""

    seq: int
    source: str
    id: str
    name: str
    labels: dict[str, str]
    annotations: dict[str, str]
    sender: str
    groups: list[str] | None
    started_at: float | None
    latest_start: float | None
    resolved_at: float | None
    resolved_because: str
    first_heard: float
    last_heard: float
    resolution_heard: float | None
    deliveries: int
    node: str | None
    miss: str
    why: str

    @property
    def resolved(self) -> bool:
        return self.resolution_heard is not None

    @property
    def began(self) -> float:
        """A sender whose clock is ahead cannot keep an alert from becoming stale."""
        return min(
            self.first_heard, self.first_heard if self.started_at is None else self.started_at
        )

    @property
    def alert(self) -> Alert:
        """A fault has ended by the time that we hear so, whatever the sender's clock says."""
        ends = [x for x in (self.resolved_at, self.resolution_heard) if x is not None]
        about = (self.source, self.id, self.name, self.started_at, self.resolved)
        texts = (self.labels, self.annotations, self.resolved_because)
        return Alert(*about, min(ends, default=None), *texts)


class AlertMatch(NamedTuple):
    alert: int
    playbook: str
    target: str
    key: str
    node: str
    stale_at: float
    incident: str | None


ROWS = Rows(alerts, StoredAlert)
MATCHES = Rows(alert_matches, AlertMatch)

_a, _m = alerts.c, alert_matches.c
_ADD = insert(alerts).returning(_a.seq)
_CHANGE = update(alerts).where(_a.seq == bindparam("_seq"))
_ALIKE = ROWS.select.where(_a.identity == bindparam("identity")).order_by(_a.seq.desc()).limit(50)
_FIRES = exists().where(_a.seq == _m.alert, _a.resolution_heard.is_(None))
_WAITS = (_m.incident.is_(None), _m.stale_at >= bindparam("now"), _FIRES)
_SAME_KEY = tuple(_m[name] == bindparam(f"_{name}") for name in ("playbook", "target", "key"))
_WAITING = MATCHES.select.where(*_WAITS).order_by(_m.alert, _m.playbook)
_WAITING_ALIKE = select(_m.alert).where(*_WAITS, *_SAME_KEY)
_JOIN = update(alert_matches).where(*_WAITS, *_SAME_KEY).values(incident=bindparam("_incident"))
_OF_INCIDENT = ROWS.select.where(
    _a.seq.in_(select(_m.alert).where(_m.incident == bindparam("incident")))
).order_by(_a.seq)
_UNMATCH = delete(alert_matches).where(_m.alert == bindparam("seq"), _m.incident.is_(None))
# Databases limit how many values a statement may have.
_AT_ONCE = 500


def add(tx: Tx, **columns: Any) -> StoredAlert:
    return ROWS.get(tx, seq=tx.scalar(_ADD, columns))


def change(tx: Tx, stored: StoredAlert, **columns: Any) -> StoredAlert:
    tx.execute(_CHANGE, {"_seq": stored.seq, **columns})
    return stored._replace(**columns)


def alike(tx: Tx, identity: str) -> list[StoredAlert]:
    """The latest times that one alert fired, newest first."""
    return ROWS.read(tx, _ALIKE, identity=identity)


def newest(
    tx: Tx, limit: int | None, grant: Grant, *, before: int | None, only_firing: bool
) -> list[StoredAlert]:
    query = ROWS.select.order_by(_a.seq.desc())
    if before is not None:
        query = query.where(_a.seq < before)
    if only_firing:
        query = query.where(_a.resolution_heard.is_(None))
    if not grant.is_whole_site:
        taken = exists().where(_m.alert == _a.seq)
        covered = taken if grant.nodes is None else taken.where(_m.node.in_(grant.nodes))
        if grant.playbooks is None:
            query = query.where(covered | (~taken & _a.node.in_(grant.nodes or ())))
        else:
            query = query.where(covered.where(_m.playbook.in_(grant.playbooks)))
    return ROWS.read(tx, query.limit(limit))


def first_heard_between(tx: Tx, since: float, until: float) -> list[StoredAlert]:
    query = ROWS.select.where(_a.first_heard.between(since, until))
    return ROWS.read(tx, query.order_by(_a.first_heard, _a.seq))


def of_incident(tx: Tx, incident: str) -> list[StoredAlert]:
    return ROWS.read(tx, _OF_INCIDENT, incident=incident)


def matches_of(tx: Tx, seqs: Collection[int]) -> list[AlertMatch]:
    query = MATCHES.select.order_by(_m.playbook)
    return [x for some in _batches(seqs) for x in MATCHES.read(tx, query.where(_m.alert.in_(some)))]


def _batches(seqs: Collection[int]) -> Iterable[list[int]]:
    ordered = sorted(seqs)
    return (ordered[at : at + _AT_ONCE] for at in range(0, len(ordered), _AT_ONCE))


def unmatch(tx: Tx, seq: int) -> None:
    """Forget which playbooks take the alert, except those that have an incident for it."""
    tx.execute(_UNMATCH, {"seq": seq})


def waiting(tx: Tx) -> list[Firing]:
    """The alerts that could open an incident: they fire, are not stale, and are in none yet."""
    found = MATCHES.read(tx, _WAITING, now=time_of(tx))
    stored = {
        each.seq: each
        for some in _batches({match.alert for match in found})
        for each in ROWS.read(tx, ROWS.select.where(_a.seq.in_(some)))
    }
    return [
        Firing(x.seq, x.alert, m.playbook, m.target, m.key, m.node, x.last_heard, x.began)
        for m in found
        if (x := stored.get(m.alert))
    ]


def overdue(tx: Tx, heard_before: float) -> list[AlertMatch]:
    """Of alerts that were fresh when they came and still fire, but that can now open nothing."""
    too_late = (_a.last_heard < heard_before) | (_m.stale_at < time_of(tx))
    left = _FIRES.where(_a.first_heard <= _m.stale_at, too_late)
    return MATCHES.read(tx, MATCHES.select.where(_m.incident.is_(None), left).order_by(_m.alert))


def _about(tx: Tx, playbook: str, target: str, key: str) -> dict[str, Any]:
    return {"_playbook": playbook, "_target": target, "_key": key, "now": time_of(tx)}


def waiting_for(tx: Tx, playbook: str, target: str, key: str) -> set[int]:
    return set(tx.scalars(_WAITING_ALIKE, _about(tx, playbook, target, key)))


def join(tx: Tx, playbook: str, target: str, key: str, incident: str) -> None:
    """Put the alerts that wait for this playbook, target and key into an incident."""
    tx.execute(_JOIN, _about(tx, playbook, target, key) | {"_incident": incident})


def release(tx: Tx, incident: str, *, heard_after: float = 0) -> None:
    """Let the incident's alerts that still fire open another, because it did nothing for them."""
    these = (_m.incident == incident, _FIRES.where(_a.first_heard > heard_after))
    tx.execute(update(alert_matches).where(*these).values(incident=None))


def unneeded(before: float, now: float) -> ColumnElement[bool]:
    """Matches an alert that was last heard of before a time, and can no longer affect a run."""
    is_open = _m.incident.in_(select(incidents.c.id).where(incidents.c.closed_at.is_(None)))
    needed = exists().where(_m.alert == _a.seq, is_open | (_m.stale_at >= now))
    return (_a.last_heard < before) & ~needed
