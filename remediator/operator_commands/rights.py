"""Who may do what, for the command, the API and the console alike.

`approvals.grants` works out where a person has each right. The rules for answering a plan, which
chats and links share, are in `approvals.votes`.

No refusal says whether another team's node or run exists.
"""

from collections.abc import Iterable, Iterator

from remediator.approvals import requests
from remediator.approvals.actors import Actor
from remediator.approvals.grants import entry_of, grant_of, is_unlimited
from remediator.config.inventory import Node
from remediator.config.playbook import Playbook
from remediator.config.site import Site
from remediator.ladder import rollout, steps
from remediator.ladder.spec import Spec
from remediator.model.errors import Forbidden
from remediator.model.grant import Grant, Right
from remediator.operator_commands.ids import no_such_id, rollout_named, runs_named
from remediator.store import runs
from remediator.store.database import Tx
from remediator.store.visibility import Visible


def viewable(site: Site, actor: Actor) -> Grant:
    """The nodes and playbooks that the actor may view. Raises Forbidden if they lack `view`."""
    return require(site, actor, "view", "see this")


def answerable(site: Site, actor: Actor) -> Grant:
    """Where the actor may see requests for approval. Whoever may answer one may read it."""
    has_view = grant_of(site, actor, "view")
    return has_view or grant_of(site, actor, "approve") or viewable(site, actor)


def require(site: Site, actor: Actor, right: Right, verb: str) -> Grant:
    """Where the actor has the right. Raises Forbidden if they do not have it."""
    if grant := grant_of(site, actor, right):
        return grant
    if entry_of(site.settings, actor):
        whose = f"the `may` of the role {actor.role}" if actor.role else "their `may`"
        raise Forbidden(f"{actor.name} may not {verb}. That needs `{right}` in {whose}.")
    raise _not_listed(actor, verb)


def _not_listed(actor: Actor, verb: str) -> Forbidden:
    how = " An entry's `os_user` names their account." if actor.via == "terminal" else ""
    return Forbidden(f"Only the site's approvers may {verb}, and {actor.name} is not one.{how}")


def require_whole_site(site: Site, actor: Actor, right: Right, verb: str) -> None:
    if not require(site, actor, right, verb).is_whole_site:
        raise Forbidden(f"{actor.name} may not {verb}. That needs `{right}` for the whole site.")


def require_terminal(actor: Actor, verb: str) -> None:
    if actor.via != "terminal":
        raise Forbidden(f"Only someone who can run `remediate` on the controller may {verb}.")


def require_owner(site: Site, actor: Actor, verb: str) -> None:
    """For what would let one person act as another, such as a token, or a backup with its keys."""
    require_terminal(actor, verb)
    if not is_unlimited(site, actor):
        raise Forbidden(
            f"{actor.name} may not {verb}. That needs the account that owns the state folder, or"
            " the `os_user` of a person who has every right for the whole site."
        )


def require_override(site: Site, actor: Actor) -> None:
    """The pause or the limit that is overridden may be the whole site's."""
    if not actor.known:
        raise _not_listed(actor, "override a guard")
    require_whole_site(site, actor, "pause", "override a guard")


def followable(tx: Tx, site: Site, actor: Actor, id: str) -> Grant:
    """Like `viewable`, but whoever started a run may follow it without `view`."""
    run = runs.find(tx, id)
    own = grant_of(site, actor, "run") if run and run.actor == actor.name else None
    return own or viewable(site, actor)


def require_story(tx: Tx, site: Site, actor: Actor, id: str) -> None:
    """An approval's id stands for its run, which may be another team's."""
    approval = requests.find(tx, id=id)
    grant = followable(tx, site, actor, id)
    if not (grant.is_whole_site or Visible(tx, grant).has(approval.run if approval else id)):
        raise no_such_id(id)


def require_control(tx: Tx, site: Site, actor: Actor, id: str, verb: str) -> None:
    """To stop, undo or repeat a run, a person needs all that they would need to start it."""
    grant = require(site, actor, "run", verb)
    if grant.is_whole_site:
        return
    if not Visible(tx, grant).has(id):
        raise no_such_id(id)
    whole = rollout_named(tx, id)
    # A rollout's own spec names all that its nodes' runs could reach.
    for run in [whole] if whole else runs_named(tx, id):
        require_spec(site, actor, runs.spec_of(tx, run.id), verb)


def require_spec(site: Site, actor: Actor, spec: Spec, verb: str) -> None:
    grant = require(site, actor, "run", verb)
    if grant.is_whole_site:
        return
    if not all(grant.covers(name, spec.playbook.name) for name in _touched(site, spec)):
        raise Forbidden(
            f"{actor.name} may not {verb}: {spec.playbook.name} on {spec.target} could reach a node"
            " outside their groups, through a cluster or a step's `node`."
        )


def _touched(site: Site, spec: Spec) -> Iterator[str | None]:
    """Each node that a run could read or change, with its cluster. None stands for any node."""
    members = spec.rollout.members if spec.rollout else ()
    names = {spec.node, *spec.changed_on, *(x.node for x in members), *_named_by_steps(spec)}
    # A step's `node` may depend on the vars of each node of a rollout.
    for member in members if _named_by_steps(spec) else ():
        names |= _named_by_steps(rollout.run_for(spec, member, spec.id, dry_run=False))
    for name in names:
        node = site.inventory.find(name) if name else None
        yield from [x.name for x in site.inventory.members(node.unit)] if node else [None]


def _named_by_steps(spec: Spec) -> set[str | None]:
    return {x for rung in (*spec.rungs, *spec.cleanup) for _, x in steps.other_nodes(rung)}


def require_nodes(
    site: Site, actor: Actor, grant: Grant, names: Iterable[str], groups: Iterable[str], verb: str
) -> None:
    """Checks names as they were typed, so call it before anything suggests a similar name."""
    if grant.nodes is None:
        return
    for name in names:
        if not grant.has_node(site.inventory.canonical_name(name)):
            raise Forbidden(f"{actor.name} may not {verb} {name}: their groups have no such node.")
    for group in groups:
        members = {x.name for x in site.inventory.nodes.values() if x.in_any([group])}
        if not (members and members <= grant.nodes):
            raise Forbidden(f"{actor.name} may not {verb} {group}: it is not within their groups.")


def nodes_of(site: Site, grant: Grant) -> list[Node]:
    return [node for node in site.inventory.nodes.values() if grant.has_node(node.name)]


def playbooks_of(site: Site, grant: Grant) -> dict[str, Playbook]:
    """Those that the grant names. If it names none, those that are meant for any of its nodes."""
    if grant.is_whole_site:
        return site.playbooks
    if grant.playbooks is not None:
        return {name: x for name, x in site.playbooks.items() if name in grant.playbooks}
    return {
        name: playbook
        for name, playbook in site.playbooks.items()
        if any(grant.has_node(node.name) for node in site.inventory.in_any(playbook.groups))
    }


def with_rungs(site: Site, grant: Grant) -> set[str]:
    """The names of the grant's playbooks, and of the rungs of its ladders."""
    theirs = playbooks_of(site, grant).values()
    return {way[-1].name for each in theirs for way in site.playbook_paths(each)}


def require_pause(
    site: Site,
    actor: Actor,
    node: str | None,
    playbook: str | None,
    cluster: str | None = None,
    group: str | None = None,
) -> Grant:
    """A pause with no place is about every node, and one with no playbook about every playbook."""
    verb = "pause and resume"
    grant = require(site, actor, "pause", verb)
    if grant.nodes is not None and not (node or cluster or group):
        raise Forbidden(f"{actor.name} may {verb} only their groups' nodes. Name a node.")
    require_nodes(site, actor, grant, [node] if node else [], [group] if group else [], verb)
    if cluster and grant.nodes is not None:
        every, folded = site.inventory.nodes.values(), cluster.casefold()
        members = {x.name for x in every if x.cluster and x.cluster.casefold() == folded}
        if not (members and members <= grant.nodes):
            why = "it is not within their groups"
            raise Forbidden(f"{actor.name} may not {verb} {cluster}: {why}.")
    if not grant.has_playbook(playbook):
        theirs = ", ".join(sorted(grant.playbooks or ())) or "no playbook"
        raise Forbidden(f"{actor.name} may {verb} only {theirs}. Name the playbook.")
    return grant
