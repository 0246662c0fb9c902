"""Works out a person's rights from `may`, `groups` and `playbooks`."""

from remediator.approvals.actors import Actor
from remediator.config.people import has_teams
from remediator.config.site import Site
from remediator.model.grant import WHOLE_SITE, Grant, Right


def grant_of(site: Site, actor: Actor, right: Right) -> Grant | None:
    """Where the actor has the right, or None if they do not have it."""
    people = site.settings.approvers
    person = people.get(actor.name) if actor.known else None
    is_local = actor.via == "terminal"
    if right == "run" and not is_local and not (person and person.may):
        return None
    if person is None:
        if has_teams(people) and not actor.is_exempt:
            return None
        is_allowed = actor.known or right == "view" or (is_local and right != "approve")
        return WHOLE_SITE if is_allowed else None
    if not person.has(right):
        return None
    if right != "approve" and not has_teams(people):
        return WHOLE_SITE
    nodes = (x.name for x in site.inventory.nodes.values() if x.in_any(person.groups))
    return Grant(
        nodes=None if person.groups is None else frozenset(nodes),
        playbooks=None if person.playbooks is None else frozenset(person.playbooks),
    )
