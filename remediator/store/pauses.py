"""Pauses, and the breaker: a pause that the daemon sets on itself."""

from dataclasses import asdict, fields

from sqlalchemy import bindparam, func, insert, or_, select, update

from remediator.ladder.guards import Pause
from remediator.model.notices import Notice
from remediator.model.times import iso
from remediator.store import audit, outbox, runs, saved_pauses
from remediator.store.database import Database, Tx, folder_of, time_of
from remediator.store.tables import pauses

_IN_FORCE = (
    select(*(pauses.c[field.name] for field in fields(Pause)))
    .where(or_(pauses.c.until.is_(None), pauses.c.until > bindparam("now")))
    .order_by(pauses.c.seq)
)
_BREAKER_RESET = select(func.max(pauses.c.until)).filter_by(breaker=True)


def in_force(tx: Tx) -> list[Pause]:
    """The active pauses, including those saved to files that the database does not have yet.

    A saved pause applies at once, so that no change can start before it is stored.
    """
    now = time_of(tx)
    saved = [x.pause for x in _only_saved(tx) if x.pause.until is None or x.pause.until > now]
    return [*(Pause(*row) for row in tx.execute(_IN_FORCE, {"now": now})), *saved]


def _only_saved(tx: Tx) -> list[saved_pauses.Saved]:
    """The saved pauses that are not in the database.

    A file still exists for a moment after its pause is stored, and must not set the pause again.
    """
    folder, stored = folder_of(tx), select(pauses.c.seq)
    return [
        x
        for x in (saved_pauses.read(folder) if folder else ())
        if not tx.execute(stored.filter_by(since=x.since, actor=x.pause.actor)).first()
    ]


def _add_saved(tx: Tx) -> None:
    for saved in _only_saved(tx):
        add(tx, saved.pause, saved.since)


def store_saved(db: Database) -> None:
    """Move the saved pauses into the database, where every controller sees them."""
    if found := saved_pauses.read(db.folder):
        with db.write() as tx:
            _add_saved(tx)
        for saved in found:
            saved.path.unlink(missing_ok=True)


def subject(pause: Pause) -> str:
    """What the pause covers, as the subject of a sentence: "Changes on EXCH01"."""
    if pause.breaker:
        return "Automatic changes"
    by = f" by {pause.playbook}" if pause.playbook else ""
    return f"Changes{by} {f'on {pause.node}' if pause.node else 'everywhere'}"


def describe(pause: Pause) -> str:
    until = iso(pause.until) if pause.until else f"`{pause.resume_command}`"
    return f"{subject(pause)} are paused until {until} ({pause.actor}: {pause.reason})"


def add(tx: Tx, pause: Pause, since: float | None = None) -> None:
    tx.execute(insert(pauses).values(**asdict(pause), since=since or time_of(tx)))
    kind = "breaker.tripped" if pause.breaker else "pause.set"
    text = describe(pause)
    audit.append(tx, kind, text, actor=pause.actor, node=pause.node, detail=asdict(pause))
    title = "The breaker has tripped" if pause.breaker else f"{subject(pause)} are paused"
    notice = Notice(
        title=title,
        lines=[text],
        node=pause.node,
        severity="critical" if pause.breaker else "info",
        topic="breaker" if pause.breaker else None,
    )
    outbox.post(tx, notice)
    runs.wake_all(tx)


def lift(tx: Tx, actor: str, reason: str, node: str | None, playbook: str | None) -> list[Pause]:
    """End the pauses for exactly this node and playbook. With neither, reset the breaker too."""
    _add_saved(tx)
    lifted = [x for x in in_force(tx) if (x.node, x.playbook) == (node, playbook)]
    now = time_of(tx)
    alike = update(pauses).filter_by(node=node, playbook=playbook)
    tx.execute(alike.where(or_(pauses.c.until.is_(None), pauses.c.until > now)).values(until=now))
    for pause in lifted:
        text = f"{subject(pause)} are resumed{f': {reason}' if reason else ''}"
        audit.append(tx, "pause.lifted", text, actor=actor, node=node, detail=asdict(pause))
        topic = "breaker" if pause.breaker else None
        lines = [f"By {actor}."]
        outbox.post(
            tx, Notice(title=text, lines=lines, node=node, topic=topic, ends_topic=pause.breaker)
        )
    runs.wake_all(tx)
    return lifted


def breaker_reset_at(tx: Tx) -> float:
    return tx.scalar(_BREAKER_RESET) or 0.0
