"""Pauses, and the breaker: a pause that the daemon sets on itself."""

from dataclasses import asdict, fields

from sqlalchemy import bindparam, func, insert, or_, select, update

from remediator.ladder.guards import Pause
from remediator.model.notices import Notice
from remediator.model.times import iso
from remediator.store import audit, outbox, runs
from remediator.store.database import Tx, time_of
from remediator.store.tables import pauses

_IN_FORCE = (
    select(*(pauses.c[field.name] for field in fields(Pause)))
    .where(or_(pauses.c.until.is_(None), pauses.c.until > bindparam("now")))
    .order_by(pauses.c.seq)
)
_BREAKER_RESET = select(func.max(pauses.c.until)).filter_by(breaker=True)


def in_force(tx: Tx) -> list[Pause]:
    return [Pause(*row) for row in tx.execute(_IN_FORCE, {"now": time_of(tx)})]


def reach(pause: Pause) -> str:
    if pause.breaker:
        return "Automatic changes"
    by = f" by {pause.playbook}" if pause.playbook else ""
    return f"Changes{by} {f'on {pause.node}' if pause.node else 'everywhere'}"


def describe(pause: Pause) -> str:
    until = iso(pause.until) if pause.until else "`remediate resume`"
    return f"{reach(pause)} are paused until {until} ({pause.actor}: {pause.reason})"


def add(tx: Tx, pause: Pause) -> None:
    tx.execute(insert(pauses).values(**asdict(pause), since=time_of(tx)))
    kind = "breaker.tripped" if pause.breaker else "pause.set"
    text = describe(pause)
    audit.append(tx, kind, text, actor=pause.actor, node=pause.node, detail=asdict(pause))
    title = "The breaker has tripped" if pause.breaker else f"{reach(pause)} are paused"
    notice = Notice(
        title=title,
        lines=[text],
        node=pause.node,
        severity="critical" if pause.breaker else "info",
    )
    outbox.post(tx, notice)
    runs.wake_all(tx)


def lift(tx: Tx, actor: str, reason: str, node: str | None, playbook: str | None) -> list[Pause]:
    """End the pauses set for just this node and playbook. With neither, reset the breaker too."""
    lifted = [x for x in in_force(tx) if (x.node, x.playbook) == (node, playbook)]
    now = time_of(tx)
    alike = update(pauses).filter_by(node=node, playbook=playbook)
    tx.execute(alike.where(or_(pauses.c.until.is_(None), pauses.c.until > now)).values(until=now))
    for pause in lifted:
        text = f"{reach(pause)} are resumed{f': {reason}' if reason else ''}"
        audit.append(tx, "pause.lifted", text, actor=actor, node=node, detail=asdict(pause))
        outbox.post(tx, Notice(title=text, lines=[f"By {actor}."], node=node))
    runs.wake_all(tx)
    return lifted


def breaker_reset_at(tx: Tx) -> float:
    return tx.scalar(_BREAKER_RESET) or 0.0
