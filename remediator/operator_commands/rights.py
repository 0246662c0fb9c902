"""Who may do what. The rules for answering a plan are in `approvals.votes`."""

from remediator.approvals.actors import Actor
from remediator.model.errors import Forbidden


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
