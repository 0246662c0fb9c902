"""Keeps a refused password from being tried often enough to lock its account."""

import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from remediator.model.base import sha256
from remediator.model.times import format_duration
from remediator.remote.errors import LogonRefused

HOLD_OFF = 35 * 60.0
"""Longer than the 30 minutes after which Windows usually forgets a bad password."""
_LOGON_WAIT = 5.0
"""How long one logon that hangs may keep the account's other logons waiting."""


class Account:
    """The logon history of one user name and password. A new password gets a new `Account`."""

    def __init__(self, username: str) -> None:
        self._username = username
        self._changed = threading.Condition()
        self._logon_deadline = 0.0
        self._successes = 0
        self._accepted_by: set[str] = set()
        self._refusals: dict[str, float] = {}

    def check(self, node: str) -> None:
        """Raise if a recent refusal, by this node or another, forbids a logon to `node`."""
        with self._changed:
            for refuser, at in self._refusals.items():
                # The node that refused waits twice as long, so that it cannot block the others for
                # ever.
                left = at + HOLD_OFF * (2 if refuser == node else 1) - time.monotonic()
                if left > 0 and node not in self._accepted_by:
                    raise self._refusal(refuser, node, left)

    def refuse(self, node: str) -> LogonRefused:
        """Record that `node` refused the logon, and return the error to raise."""
        with self._changed:
            # If this node accepted the password before, the password has gone bad everywhere. If
            # not, it may still be right for the nodes that accepted it.
            if node in self._accepted_by:
                self._accepted_by.clear()
            self._refusals[node] = time.monotonic()
        return self._refusal(node, node, 2 * HOLD_OFF)

    def accept(self, node: str) -> None:
        with self._changed:
            self._successes += 1
            self._accepted_by.add(node)

    def _refusal(self, refuser: str, node: str, left: float) -> LogonRefused:
        return LogonRefused(
            f"{refuser} refused the logon of {self._username}. Check the user name and the "
            "password, which may have expired, and the account's rights there. To avoid locking "
            f"the account, this process will not try that password on {node} for "
            f"{format_duration(left)}. Each new command tries it once more, so correct it first."
        )

    @contextmanager
    def logon(self, node: str) -> Iterator[None]:
        """Wraps an exchange that uses the password. The block must raise unless it is accepted.

        Logons go one at a time. When one succeeds, all that were waiting go ahead together.
        """
        with self._changed:
            successes = self._successes
            while self._successes == successes and time.monotonic() < self._logon_deadline:
                self._changed.wait(self._logon_deadline - time.monotonic())
            self.check(node)
            self._logon_deadline = deadline = time.monotonic() + _LOGON_WAIT
        try:
            yield
            self.accept(node)
        finally:
            with self._changed:
                if self._logon_deadline == deadline:
                    self._logon_deadline = 0.0
                self._changed.notify_all()


@dataclass(frozen=True)
class Hop:
    """The credential that a node's scripts use on other computers."""

    node: str
    username: str
    password: str = field(repr=False)
    via: bool

    def refused_in(self, error: str) -> bool:
        """Matches codes, since messages are localised. WMI gives `access denied` for a bad
        password.
        """
        return bool(re.search("8007052E|80070005" if self.via else "8007052E", error, re.I))


class Accounts:
    def __init__(self) -> None:
        self._accounts: dict[tuple[str, str], Account] = {}

    def second_hop(self, hop: Hop) -> Account:
        """Tracked per node, because missing rights on one node look the same as a bad password."""
        return self.get(f"{hop.username} on the second hop for {hop.node}", hop.password)

    def get(self, username: str, password: str) -> Account:
        key = username.casefold(), sha256(password)
        return self._accounts.setdefault(key, Account(username))
