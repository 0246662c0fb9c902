"""The settings for people, and for what each of them may do."""

from typing import Annotated

from pydantic import (
    AfterValidator,
)

from remediator.config.chat_keys import CHATS, with_chat_keys
from remediator.model.base import Model
from remediator.model.plans import Risk
from remediator.model.secrets import Secret
from remediator.model.values import Names


@with_chat_keys(lambda keys: keys.user)
class Approver(Model):
    os_user: str | None = None
    """The approver's operating-system account on the controller."""
    notify: Secret | None = None
    """An apprise URL that only this approver can read. Remediator sends links to it that answer
    requests in the approver's name."""
    max_risk: Risk = Risk.HIGH
    """The highest risk of a plan for which the approver may answer."""
    groups: Names | None = None
    """The approver may answer only for nodes in these groups. If the key is left out, the approver
    may answer for all nodes."""


def _no_duplicate_users(approvers: dict[str, Approver]) -> dict[str, Approver]:
    """Refuses two entries with the same user, who could otherwise count twice towards a quorum."""
    owners: dict[tuple[str, str], str] = {}
    for name, approver in approvers.items():
        for key in ("os_user", *CHATS):
            user = getattr(approver, key)
            if user and owners.setdefault((key, user.casefold()), name) != name:
                other = owners[key, user.casefold()]
                raise ValueError(f"{other} and {name} have the same `{key}`; list a person once")
    return approvers


Approvers = Annotated[dict[str, Approver], AfterValidator(_no_duplicate_users)]
