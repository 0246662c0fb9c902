"""Links to the console. They are worked out when they are sent, and never stored."""

import time

from sqlalchemy import insert, select

from remediator.approvals.requests import Approval
from remediator.config.settings import Settings
from remediator.store import keys
from remediator.store.database import Database, Tx
from remediator.store.tables import used_links


def url_for(
    db: Database, settings: Settings, approval: Approval, approver: str | None
) -> str | None:
    """An approver's single-use link. If `approver` is None, the link that needs sign-in."""
    if settings.web is None:
        return None
    page = f"{settings.web.base}/approvals/{approval.id}"
    return page if approver is None else f"{page}/{_signature(db, approval, approver)}"


def page_for(settings: Settings, id: str) -> str | None:
    """The page of an incident or a run."""
    return f"{settings.web.base}{path_of(id)}" if settings.web else None


def path_of(id: str) -> str:
    folder = {"i": "incidents", "a": "approvals"}.get(id.partition("-")[0], "runs")
    return f"/{folder}/{id}"


def holder(db: Database, settings: Settings, approval: Approval, signature: str) -> str | None:
    """The approver whose link this is. None if it was altered or they are no longer listed."""
    for name in settings.approvers:
        if keys.is_same(_signature(db, approval, name), signature):
            return name
    return None


def is_spent(tx: Tx, approval: str, approver: str) -> bool:
    used = select(used_links).filter_by(approval=approval, approver=approver)
    return tx.execute(used).first() is not None


def spend(tx: Tx, approval: str, approver: str) -> None:
    tx.execute(insert(used_links).values(approval=approval, approver=approver, at=time.time()))


def _signature(db: Database, approval: Approval, approver: str) -> str:
    plan = approval.plan.fingerprint
    return keys.mac(db.folder, "approval", approval.id, approver, plan, approval.expires_at)
