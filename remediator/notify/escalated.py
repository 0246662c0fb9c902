"""Keeps notices from those whom `policy.escalate` names, until a request is escalated to them."""

from typing import Protocol, TypeVar

from sqlalchemy import select

from remediator.approvals import escalation, requests
from remediator.config.notify import Route
from remediator.config.policy import Stage
from remediator.config.settings import Settings
from remediator.config.site import Site
from remediator.model.notices import Notice
from remediator.store.database import Tx
from remediator.store.tables import deliveries, incidents, runs


class Place(Protocol):
    """What this module needs of `routing.Address`."""

    @property
    def id(self) -> str: ...
    @property
    def route(self) -> Route: ...
    @property
    def approver(self) -> str | None: ...


P = TypeVar("P", bound=Place)


def is_reserved(settings: Settings, route: Route) -> bool:
    """Whether the route is only for what is escalated to it."""
    return _is_named(settings, route) and "severity" not in route.model_fields_set


def is_further(settings: Settings, address: Place) -> bool:
    """Whether the address is left out of the notices that are about no node in particular."""
    people = settings.people_in(name for stage in settings.policy.escalate for name in stage.to)
    return address.approver in people or is_reserved(settings, address.route)


def recipients(tx: Tx, site: Site, notice: Notice, usual: list[P]) -> list[P]:
    """The addresses that get a notice. `usual` are those that would if there were no escalation."""
    if not (escalation.is_used(site) or notice.escalated_to):
        return usual
    if notice.approval:
        return _of_request(tx, site, notice, usual)
    further = escalation.further_people(site, _stages_around(tx, site, notice))
    told = select(deliveries.c.route).filter_by(thread=notice.thread)
    involved = set(tx.scalars(told)) if notice.thread else set()
    first = [
        each
        for each in usual
        if each.id in involved
        or each.approver in notice.to
        or not (each.approver in further or is_reserved(site.settings, each.route))
    ]
    # Someone must hear of a failure, even if further people are all that the site has.
    return first or (usual if notice.severity == "critical" else [])


def _of_request(tx: Tx, site: Site, notice: Notice, usual: list[P]) -> list[P]:
    settings, approval = site.settings, requests.find(tx, id=notice.approval)
    called = escalation.called_on(tx, site, approval, notice) if approval else []
    is_escalation = bool(notice.escalated_to) and not notice.reminder

    def takes(address: P) -> bool:
        route = address.route
        if address.approver:
            return address.approver in called
        if _is_named(settings, route):
            return route.name in notice.escalated_to
        if not is_escalation:
            return True
        # A person who answers in a chat is asked by a mention in its channel.
        chat = route.chat
        return chat is not None and any(getattr(settings.approvers[x], chat) for x in called)

    return [each for each in usual if takes(each)]


def _is_named(settings: Settings, route: Route) -> bool:
    stages = (stage for terms in settings.policy.layers for stage in terms.escalate)
    return any(route.name in stage.to for stage in stages)


def _stages_around(tx: Tx, site: Site, notice: Notice) -> list[Stage]:
    """The stages that a request would have, if it were about the same node and playbook."""
    if notice.node is None:
        return []
    table = incidents if notice.incident else runs
    playbook = tx.scalar(select(table.c.playbook).filter_by(id=notice.thread)) or ""
    node = site.inventory.node_or_former(notice.node)
    return site.settings.policy.terms(playbook, node).escalate
