"""Whether each stage of `policy.escalate` would really ask someone."""

from collections.abc import Iterator

from remediator.config.document import Document, Place
from remediator.config.inventory import Node
from remediator.config.people import Approver
from remediator.config.policy import Override, Stage, Terms
from remediator.config.settings import Settings
from remediator.config.site import Site
from remediator.model.text import hint
from remediator.model.times import format_duration


def check_names(site: Site, document: Document) -> None:
    """Made on every load, since a mistyped name would have its owner woken first."""
    settings = site.settings
    for group, members in settings.contact_groups.items():
        if group in settings.approvers:
            cause = f"an approver is named `{group}` too; give the contact group another name"
            document.report(("contact_groups", group), cause)
        if not members:
            document.report(("contact_groups", group), f"`{group}` is empty; list its approvers")
        for at, name in enumerate(members):
            if name not in settings.approvers:
                cause = f"no approver is named `{name}`{hint(name, settings.approvers)}"
                document.report(("contact_groups", group, at), cause)
    routes = (route.name for route in settings.routes if route.name)
    known = {*settings.approvers, *settings.contact_groups, *routes}
    for place, _, stage in _stages(settings):
        for at, name in enumerate(stage.to):
            if name not in known:
                cause = f"no approver, contact group or route is named `{name}`{hint(name, known)}"
                document.report((*place, "to", at), cause)


def check_stages(site: Site, document: Document) -> None:
    """Made only by `check`: taking someone's rights away must not wait for this to be put right."""
    settings = site.settings
    for place, terms, stage in _stages(settings):
        if stage.after >= (timeout := _longest_timeout(settings, terms)):
            document.report((*place, "after"), _too_late(stage, timeout))
        for name in settings.people_in(stage.to):
            person = settings.approvers[name]
            if why := _why_unable(site, terms, person) or _why_unreached(settings, stage, person):
                document.report((*place, "to"), f"`{name}` would never be asked: {why}")


def warnings(site: Site, document: Document) -> Iterator[tuple[Document, Place, str]]:
    """Each timeout that cuts off a stage which another part of the policy gives."""
    policy = site.settings.policy
    for at, override in enumerate(policy.overrides):
        own = override.model_fields_set
        timeout = (override if "approval_timeout" in own else policy).approval_timeout
        for stage in (override if "escalate" in own else policy).escalate:
            if own & {"approval_timeout", "escalate"} and stage.after >= timeout:
                cause = f"where this override applies, {_too_late(stage, timeout)}"
                yield document, ("policy", "overrides", at), cause
    for at, stage in enumerate(policy.escalate):
        if stage.after >= policy.approval_timeout:
            cause = _too_late(stage, policy.approval_timeout)
            yield document, ("policy", "escalate", at), f"where no override applies, {cause}"


def _stages(settings: Settings) -> Iterator[tuple[Place, Terms, Stage]]:
    for number, terms in enumerate(settings.policy.layers):
        place: Place = ("policy", "overrides", number - 1) if number else ("policy",)
        for at, stage in enumerate(terms.escalate):
            yield (*place, "escalate", at), terms, stage


def _longest_timeout(settings: Settings, terms: Terms) -> float:
    """The longest that a request with these terms' stages can be open."""
    layers = settings.policy.layers
    if isinstance(terms, Override) and "approval_timeout" in terms.model_fields_set:
        layers = layers[layers.index(terms) :]
    others = (x for x in layers[1:] if "approval_timeout" in x.model_fields_set)
    return max(x.approval_timeout for x in (layers[0], *others))


def _too_late(stage: Stage, timeout: float) -> str:
    return (
        f"the stage after {format_duration(stage.after)} never comes, because a request expires"
        f" after {format_duration(timeout)}; shorten `after` or lengthen `approval_timeout`"
    )


def _why_unable(site: Site, terms: Terms, person: Approver) -> str | None:
    if not person.has("approve"):
        return "their `may` has no `approve`"
    names = (terms.playbooks if isinstance(terms, Override) else None) or list(site.playbooks)
    # An override that names a rung applies within the ladders that the person may answer for.
    theirs = [site.playbooks[x] for x in person.playbooks or site.playbooks if x in site.playbooks]
    within = {x.name for top in theirs for way in site.playbook_paths(top) for x in way}
    if not (playbooks := [name for name in names if name in within]):
        return "their `playbooks` has none that this stage is for"
    nodes = [x for x in site.inventory.nodes.values() if _applies(terms, playbooks[0], x)]
    if nodes and not any(node.in_any(person.groups) for node in nodes):
        return "their `groups` has no node that this stage is for"
    policy = site.settings.policy
    if person.max_risk.rank <= min(x.unattended.rank for x in policy.layers if _sets_risk(x)):
        return f"their `max_risk` is {person.max_risk}, and such a plan needs no approval"
    return None


def _applies(terms: Terms, playbook: str, node: Node) -> bool:
    return not isinstance(terms, Override) or terms.matches(playbook, node)


def _sets_risk(terms: Terms) -> bool:
    return not isinstance(terms, Override) or "unattended" in terms.model_fields_set


def _why_unreached(settings: Settings, stage: Stage, person: Approver) -> str | None:
    named = {name for _, _, each in _stages(settings) for name in each.to}
    routes = [x for x in settings.routes if x.name in stage.to or x.name not in named]
    in_chat = any(route.chat and getattr(person, route.chat) for route in routes)
    # Whoever reads a route that the stage names can answer in the console or at a terminal.
    if person.notify or in_chat or any(route.name in stage.to for route in routes):
        return None
    return "give them a `notify` address, or their user ID in a chat that `notify` has a route to"
