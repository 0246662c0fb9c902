"""Who may do what. The rules for answering a plan are in `approvals.votes`."""

from remediator.approvals.actors import Actor
from remediator.approvals.grants import grant_of
from remediator.config.site import Site
from remediator.model.errors import Forbidden
from remediator.model.grant import Grant, Right


def viewable(site: Site, actor: Actor) -> Grant:
    """The nodes and playbooks that the actor may view. Raises Forbidden if they lack `view`."""
    return require(site, actor, "view", "see this")


def require(site: Site, actor: Actor, right: Right, verb: str) -> Grant:
    """Where the actor has the right. Raises Forbidden if that is nowhere."""
    if grant := grant_of(site, actor, right):
        return grant
    if actor.name not in site.settings.approvers:
        how = ", with that `os_user`" if actor.via == "terminal" else ""
        raise Forbidden(f"{actor.name} may not {verb}. They need an entry under `approvers`{how}.")
    raise Forbidden(f"{actor.name} may not {verb}. That needs `{right}` in their `may`.")


def require_operator(actor: Actor, verb: str) -> None:
    """Allow approvers, and anyone at the terminal, who could edit the state folder anyway."""
    if actor.via != "terminal":
        require_approver(actor, verb)


def require_approver(actor: Actor, verb: str) -> None:
    if not actor.known:
        raise Forbidden(f"Only the site's approvers may {verb}, and {actor.name} is not one.")


def require_owner(actor: Actor, verb: str) -> None:
    """Allow only the terminal. An approver who could grant access could answer as someone else."""
    if actor.via != "terminal":
        raise Forbidden(f"Only someone who can run `remediate` on the controller may {verb}.")
