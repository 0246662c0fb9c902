"""What each pager, ticket system and webhook has been told of, and what it is still owed.

A row is stored before its service is told. What is owed is worked out from the incident itself, so
no way of closing an incident can forget a page or a ticket.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Exists, Text, cast, exists, literal, or_, select, update

from remediator.ladder.policy import HEALTHY
from remediator.model.outcomes import Outcome
from remediator.store import audit
from remediator.store.database import Tx, time_of
from remediator.store.rows import Rows
from remediator.store.tables import audit as records
from remediator.store.tables import deliveries, incidents, notices, runs
from remediator.store.tables.notifying import tracked

_LEAVES_NOTHING = [x.value for x in Outcome if not x.needs_person]
_NOTED = or_(
    *(records.c.kind.startswith(x) for x in ("plan.", "approval.", "operation.", "verify.")),
    records.c.kind.in_(("guard.refused", "run.ended", "incident.closed")),
) & records.c.kind.not_in(("approval.reminded", "verify.began"))


class Tracked(NamedTuple):
    subject: str
    route: str
    node: str | None
    notice: int
    closed_at: float | None
    noted: int | None
    ticket: str | None
    number: str | None
    link: str | None


ROWS = Rows(tracked, Tracked)
_c = tracked.c


def find(tx: Tx, route: str, subject: str) -> Tracked | None:
    return ROWS.find(tx, route=route, subject=subject)


def has_any(tx: Tx, route: str) -> bool:
    return tx.scalar(select(_c.subject).filter_by(route=route).limit(1)) is not None


def store(tx: Tx, route: str, subject: str, **columns: Any) -> None:
    """Add the row, or change these of its columns."""
    this = update(tracked).filter_by(route=route, subject=subject)
    if not tx.execute(this.values(columns)).rowcount:
        ROWS.add(tx, route=route, subject=subject, **columns)


def close(tx: Tx, route: str, subject: str) -> None:
    this = update(tracked).filter_by(route=route, subject=subject)
    tx.execute(this.values(closed_at=time_of(tx)))


def _has_closed(subject: ColumnElement[str]) -> Exists:
    return exists().where(incidents.c.id == subject, incidents.c.closed_at.is_not(None))


def _is_over(subject: ColumnElement[str], notice: ColumnElement[int]) -> ColumnElement[bool]:
    # An incident that closed as its run failed is over when a later one of its kind ends well.
    needs_person = exists().where(
        records.c.incident == incidents.c.id,
        # With `==`, SQLite would search by `kind`, and so through every incident's close.
        records.c.kind.startswith("incident.closed"),
        # As text, so that a record whose JSON is corrupt cannot stop all notices.
        cast(records.c.detail, Text).contains("needs_person"),
    )
    later = incidents.alias()
    went_well = exists().where(
        *(later.c[name] == incidents.c[name] for name in ("playbook", "target", "key")),
        later.c.opened_at > incidents.c.opened_at,
        later.c.outcome.in_([x.value for x in HEALTHY]),
    )
    return or_(
        _has_closed(subject).where(~needs_person | went_well),
        exists().where(runs.c.id == subject, runs.c.outcome.in_(_LEAVES_NOTHING)),
        exists().where(notices.c.ends == subject, notices.c.seq > notice),
    )


def is_over(tx: Tx, subject: str, notice: int) -> bool:
    """Whether the trouble which that notice reported has ended."""
    return bool(tx.scalar(select(_is_over(literal(subject), literal(notice)))))


_OWED = ROWS.select.where(
    _c.closed_at.is_(None),
    _is_over(_c.subject, _c.notice)
    | (_c.wants_close & _has_closed(_c.subject))
    | exists().where(records.c.incident == _c.subject, records.c.seq > _c.noted, _NOTED),
    ~exists().where(
        deliveries.c.thread == _c.subject,
        deliveries.c.route == _c.route,
        deliveries.c.due_at.is_not(None),
    ),
)


def owed(tx: Tx, routes: Collection[str]) -> list[Tracked]:
    """Those that lack their end or a note, and that have nothing else waiting to be sent."""
    return [row for row in ROWS.read(tx, _OWED) if row.route in routes]


def open_topics(tx: Tx) -> list[Tracked]:
    """Every topic about a node has a colon, and no id has."""
    return ROWS.read(tx, ROWS.select.where(_c.closed_at.is_(None), _c.subject.contains(":")))


def next_note(tx: Tx, incident: str, after: int) -> audit.Record | None:
    """The next audit record that belongs on the incident's ticket."""
    later = select(records.c.seq).filter_by(incident=incident).where(records.c.seq > after, _NOTED)
    seq = tx.scalar(later.order_by(records.c.seq).limit(1))
    return None if seq is None else next(iter(list(audit.search(tx, seq=seq))), None)


def tickets_of(tx: Tx, incident: str) -> list[dict[str, str]]:
    """The `number` and `link` of each ticket, as the incident shows them."""
    rows = ROWS.all(tx, subject=incident)
    return [{"number": x.number, "link": x.link} for x in rows if x.number and x.link]
