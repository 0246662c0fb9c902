"""Routes notices: each becomes one delivery for every address that should receive it."""

import time
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Row, func, insert, select, update

from remediator.approvals import grants, requests, votes
from remediator.config.notify import Route
from remediator.config.settings import Settings
from remediator.config.site import Site
from remediator.model.base import sha256
from remediator.model.errors import UserError
from remediator.model.notices import SEVERITIES, Notice, Severity
from remediator.model.secret_stores import waiting_for
from remediator.model.secrets import Secret
from remediator.notify import escalated
from remediator.store import tracked
from remediator.store.database import Tx
from remediator.store.tables import deliveries, notices

# More notices than this for one address, in this many seconds, are a storm.
STORM, STORM_WITHIN = 10, 300
DIGEST_AFTER = 60
OTHERS_WAIT = 3.0
"""How long a person's own address waits for the stores that hold the other routes' URLs."""


@dataclass(frozen=True)
class Address:
    label: str
    """Names the address by its entry in the settings, because its URL is a secret."""
    route: Route
    approver: str | None = None

    @property
    def id(self) -> str:
        """Entries for the same destination share an id, so that it gets each notice once."""
        route = self.route
        if route.servicenow:
            place = f"servicenow {route.servicenow.url.rstrip('/').lower()}"
        elif route.webhook:
            place = f"webhook {route.webhook.url.root}"
        elif route.url:
            place = route.url.root
        else:
            place = f"{route.chat} {getattr(route, route.chat or '')}"
        return sha256(place)[:12]


def addresses(settings: Settings) -> list[Address]:
    shared = [Address(f"notify {at}", route) for at, route in enumerate(settings.routes, start=1)]
    # With no shared route, approvers get every notice, so that none is lost.
    is_told = any(_hears_all(settings, each) for each in shared)
    lowest: Severity = "critical" if is_told else "info"
    return shared + [
        Address(f"approver {name}", Route(url=x.notify, groups=x.groups, severity=lowest), name)
        for name, x in settings.approvers.items()
        if x.notify
    ]


def _hears_all(settings: Settings, address: Address) -> bool:
    """Whether a notice about the whole site goes to this address, whoever else there is."""
    if address.route.servicenow or escalated.is_further(settings, address):
        return False
    return address.approver is None or grants.views_whole_site(settings, address.approver)


def may_hear_of_site(settings: Settings, address: Address) -> bool:
    """Such a notice may name any node, so a team gets it only if it would otherwise go unheard."""
    if address.approver is None:
        return not address.route.servicenow
    if grants.views_whole_site(settings, address.approver):
        return True
    is_heard = any(_hears_all(settings, each) for each in addresses(settings))
    return settings.approvers[address.approver].has("view") and not is_heard


def entries_for(site: Site, address: Address, node: str | None) -> list[Route]:
    """The entries of the settings that share this address, and whose groups cover the node."""
    found = site.inventory.find(node) if node else None
    routes = [each.route for each in addresses(site.settings) if each.id == address.id]
    return [x for x in routes if not found or found.in_any(x.groups)] or routes


def sole_reader(settings: Settings, address: Address) -> str | None:
    """The approver whose personal link may be sent here. None if another entry has the same URL.

    This looks up secrets, which can be slow, so do not call it in a transaction.
    """
    if not (address.approver and address.route.url):
        return None
    own = _revealed(address.route.url)
    others = [x.route.url for x in addresses(settings) if x.route.url and x.label != address.label]
    with waiting_for(OTHERS_WAIT):
        return None if own in map(_revealed, others) else address.approver


def _revealed(url: Secret) -> str:
    try:
        return url.reveal()
    except UserError:
        return url.root


def has_unrouted(tx: Tx) -> bool:
    return tx.execute(select(notices.c.seq).filter_by(routed=False).limit(1)).first() is not None


def route_new(tx: Tx, site: Site) -> None:
    """Route one batch of new notices. It is small, because every run waits while this writes."""
    new = select(notices).filter_by(routed=False).order_by(notices.c.seq).limit(100)
    for row in tx.execute(new).all():
        _route(tx, site, row)
        tx.execute(update(notices).filter_by(seq=row.seq).values(routed=True))


def route_pending_again(tx: Tx, site: Site) -> None:
    """Send the requests that are still pending to addresses that were added or corrected."""
    if not (pending := requests.pending(tx)):
        return
    asks = notices.c.notice["approval"].as_string().in_([approval.id for approval in pending])
    since = notices.c.routed & (notices.c.at >= pending[0].asked_at)
    for row in tx.execute(select(notices).where(since, asks).order_by(notices.c.seq)).all():
        if not Notice.model_validate(row.notice).reminder:
            _route(tx, site, row)


def may_fold(notice: Notice) -> bool:
    """Whether the notice may go into a digest.

    A request may not, since it must stay answerable. Nor may a notice addressed to named people.
    """
    return notice.reminder or not (notice.approval or notice.to or notice.follow_up)


def _route(tx: Tx, site: Site, row: Row[Any]) -> None:
    notice = Notice.model_validate(row.notice)
    usual = [each for each in addresses(site.settings) if _takes(tx, site, each, notice)]
    taking = {each.id: each for each in escalated.recipients(tx, site, notice, usual)}
    done = set(tx.scalars(select(deliveries.c.route).filter_by(notice=row.seq)))
    for id in taking.keys() - done:
        may_wait = may_fold(notice) and not _is_known_to_track(tx, taking[id])
        held_until = _digest_time(tx, id, row.at) if may_wait else None
        delivery = insert(deliveries).values(
            notice=row.seq,
            route=id,
            posted_at=row.at,
            due_at=held_until or 0,
            held=held_until is not None,
            thread=notice.thread,
            approval=notice.approval,
        )
        tx.execute(delivery)


def _is_known_to_track(tx: Tx, address: Address) -> bool:
    """Whether a URL is a pager's is secret, so it is known here only once it has had a page."""
    route = address.route
    return bool(route.servicenow or route.webhook) or tracked.has_any(tx, address.id)


def _takes(tx: Tx, site: Site, address: Address, notice: Notice) -> bool:
    if address.route.servicenow and not notice.incident:
        return False
    if address.approver in notice.to:
        return True
    if address.approver and notice.approval:
        approval = requests.find(tx, id=notice.approval)
        return approval is not None and address.approver in votes.awaited(tx, site, approval)
    if not (notice.node or notice.run or notice.incident):
        if not may_hear_of_site(site.settings, address):
            return False
    elif address.approver and not grants.may_be_told(tx, site, address.approver, notice):
        return False
    node = site.inventory.find(notice.node) if notice.node else None
    if node and not node.in_any(address.route.groups):
        return False
    if SEVERITIES.index(notice.severity) >= SEVERITIES.index(address.route.severity):
        return True
    # An address that got one notice about an incident gets the later ones, whatever their severity.
    told = select(deliveries.c.notice).filter_by(thread=notice.thread, route=address.id)
    return notice.thread is not None and tx.execute(told.limit(1)).first() is not None


def _digest_time(tx: Tx, route: str, posted_at: float) -> float | None:
    """When the route's next digest goes out, if it is in a storm."""
    recent = (deliveries.c.route == route) & (deliveries.c.posted_at > posted_at - STORM_WITHIN)
    counts = deliveries.c.due_at.is_not(None) | deliveries.c.sent_at.is_not(None)
    latest = select(deliveries.c.notice).where(recent, counts).limit(STORM)
    if len(tx.execute(latest).all()) < STORM:
        return None
    first_due = select(func.min(deliveries.c.due_at)).filter_by(route=route, held=True)
    waiting: float | None = tx.scalar(first_due.where(deliveries.c.due_at.is_not(None)))
    return waiting or time.time() + DIGEST_AFTER
