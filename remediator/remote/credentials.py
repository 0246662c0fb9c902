"""The user name and password for a logon to a node. A store may have replaced them by now."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from remediator.config.inventory import Node
from remediator.model.errors import UserError
from remediator.model.secret_stores import RETRY_AFTER, SecretUnavailable
from remediator.model.secrets import name_to_send
from remediator.remote.accounts import Account, Accounts
from remediator.remote.errors import LogonRefused, NotSent, NotTried


@dataclass(frozen=True)
class Credential:
    username: str | None = field(repr=False)
    password: str | None = field(repr=False)


def not_sent(lead: str, error: UserError) -> NotSent:
    """For a secret that could not be read. A store that fails now may answer in a moment."""
    return NotSent(f"{lead}: {error}.", transient=isinstance(error, SecretUnavailable))


def ready_to_try(node: Node, accounts: Accounts) -> tuple[Credential, Account]:
    """Raises `LogonRefused` if the password is held off, and its store has no other."""
    try:
        credential = _read(node)
    except UserError as error:
        raise not_sent(f"Cannot log on to {node.name}", error) from None
    try:
        return credential, _checked(node, credential, accounts)
    except LogonRefused:
        if not (newer := _replacement(node, credential, RETRY_AFTER)):
            raise
    return newer, _checked(node, newer, accounts)


def after_refusal(node: Node, refused: Credential, refusal: LogonRefused) -> NotSent:
    """The error to raise. It asks for a retry only if the store now gives another password."""
    if not _replacement(node, refused, RETRY_AFTER if isinstance(refusal, NotTried) else 0):
        return refusal
    return NotSent(
        f"Cannot log on to {node.name}: the password of {node.username} was refused, and has since"
        " changed in its store. The next logon uses the new one.",
        transient=True,
    )


def _read(node: Node, max_age: float | None = None) -> Credential:
    password = node.password.reread(max_age) if node.password else None
    return Credential(node.username and name_to_send(node.username, max_age), password)


def _replacement(node: Node, refused: Credential, max_age: float) -> Credential | None:
    if not (node.password and node.password.in_stores):
        return None
    with suppress(UserError):
        # The refusal of another node may have brought the new one already.
        for age in (None, max_age):
            if (now := _read(node, age)) != refused:
                return now
    return None


def _checked(node: Node, credential: Credential, accounts: Accounts) -> Account:
    if node.auth == "certificate":
        # A renewed certificate, like a new password, is tried without waiting out earlier refusals.
        file = str(node.certificate)
        account = accounts.get(file, Path(file).read_text("latin-1"))
    else:
        name, password = credential.username or "this user", credential.password or ""
        account = accounts.get(name, password, source=node.password)
    account.check(node.name)
    return account
