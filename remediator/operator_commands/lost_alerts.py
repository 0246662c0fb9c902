"""Tells people of alerts that were sent but not stored. Their sender shows it only in its log."""

from typing import Literal

from remediator.model.notices import Notice
from remediator.store import audit, outbox
from remediator.store.database import Database, time_of

Cause = Literal["truncated", "refused"]
QUIET_FOR = 3600.0
"""A sender repeats the same request every few minutes."""


def report(db: Database, sender: str, cause: Cause, lines: list[str]) -> None:
    actor = f"token {sender}"
    with db.write() as tx:
        recent = list(
            audit.search(tx, kind="alert.lost", actor=actor, since=time_of(tx) - QUIET_FOR)
        )
        if any(record["detail"].get("cause") == cause for record in recent):
            return
        title = f"Some alerts from {sender} were not stored"
        summary = f"{title}. {' '.join(lines)}"
        audit.append(tx, "alert.lost", summary, actor=actor, detail={"cause": cause})
        warning = "No playbook acts on them. This notice is sent once an hour at most."
        outbox.post(tx, Notice(title=title, lines=[*lines, warning], severity="warning"))
