"""Keeps a refused password from being tried often enough to lock its account.

Windows counts bad passwords until a good one comes, or until none has come for a while. A node that
is still starting refuses a good password too, and a client cannot usually tell the two apart. So
every refusal is counted as Windows would count it, and the count stops at `MAX_REFUSALS`.
"""

import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from remediator.model.base import sha256
from remediator.model.secrets import Secret
from remediator.model.times import format_duration
from remediator.remote.errors import LogonRefused, NotTried

MAX_REFUSALS = 4
"""A strict policy locks an account at five bad passwords, and Microsoft's baseline at ten."""
HOLD_OFF = 35 * 60.0
"""Longer than the 30 minutes after which Windows usually forgets its bad passwords."""
_SHORT_WAIT, _LONG_WAIT = 60.0, 300.0
_NODE_WAITS = (_SHORT_WAIT, _LONG_WAIT, HOLD_OFF, 2 * HOLD_OFF)
"""How long a node waits after its first refusal in a row, its second, and so on.

One node alone stays below `MAX_REFUSALS`, so it never holds off the others.
"""
_LOGON_WAIT = 5.0
"""How long one logon that hangs may keep the account's other logons waiting."""


class _Refusal(NamedTuple):
    node: str
    at: float


class _Streak(NamedTuple):
    """One node's refusals in a row."""

    refusals: int
    retry_at: float


class Account:
    """The logon history of one user name and password. A new password gets a new `Account`."""

    def __init__(self, username: str, node_waits: tuple[float, ...] = _NODE_WAITS) -> None:
        self._username = username
        self._node_waits = node_waits
        self._changed = threading.Condition()
        self._successes = 0
        self._under_way: dict[object, float] = {}
        """When each unfinished logon began, of those that began since the last success."""
        self._accepted_by: set[str] = set()
        self._streaks: dict[str, _Streak] = {}
        self._refusals: list[_Refusal] = []
        self.in_store: Account | None = None
        """If a store gave this password, the history of all that it gave from the same place."""

    def check(self, node: str) -> None:
        """Raise if recent refusals, by this node or by others, forbid a logon to `node`."""
        if self.in_store:
            self.in_store.check(node)
        with self._changed:
            if (left := self._time_left(node)) > 0:
                raise self._error(node, left)

    def refuse(self, node: str) -> LogonRefused:
        """Record that `node` refused the logon, and return the error to raise."""
        with self._changed:
            if self.in_store:
                self.in_store.refuse(node)
            now = time.monotonic()
            self._refusals = [*self._counted(), _Refusal(node, now)]
            before = self._streaks[node].refusals if node in self._streaks else 0
            wait = self._node_waits[min(before, len(self._node_waits) - 1)]
            self._streaks[node] = _Streak(before + 1, now + wait)
            waits = (each._shared_wait(node) for each in (self, self.in_store) if each)
            return self._error(node, max(wait, *waits))

    def accept(self, node: str) -> None:
        if self.in_store:
            self.in_store.accept(node)
        with self._changed:
            self._successes += 1
            self._under_way.clear()
            self._accepted_by.add(node)
            self._streaks.pop(node, None)
            # Other nodes' refusals still count: they may ask another domain about the same name.
            self._refusals = [each for each in self._refusals if each.node != node]

    def _counted(self) -> list[_Refusal]:
        """The refusals that Windows may still hold against the account."""
        recent = self._refusals and time.monotonic() < self._refusals[-1].at + HOLD_OFF
        return self._refusals if recent else []

    def _time_left(self, node: str) -> float:
        ends = [self._streaks[node].retry_at] if node in self._streaks else []
        if wait := self._shared_wait(node):
            ends.append(self._refusals[-1].at + wait)
        return max(ends) - time.monotonic() if ends else 0

    def _shared_wait(self, node: str) -> float:
        """How long after the latest refusal, wherever that was, `node` may be tried."""
        refusals = self._counted()
        refusers = {each.node for each in refusals}
        left = MAX_REFUSALS - len(refusals)
        if left <= 0:
            return HOLD_OFF
        if len(refusers) < 2:
            return 0
        # Nodes that never took the password must not shut out those that did. So they do not get
        # the last try, and their refusals say nothing about the others.
        if node not in self._accepted_by:
            return _SHORT_WAIT if left > 1 else HOLD_OFF
        if not refusers & self._accepted_by:
            return 0
        if left > 1:
            return _SHORT_WAIT
        # The last try is kept for the password that a store may be about to give.
        return HOLD_OFF if self.in_store else _LONG_WAIT

    def _error(self, node: str, left: float) -> LogonRefused:
        advice = (
            "Check the user name and the password, which may have expired, and the account's "
            "rights there. A server that is still starting may refuse a right password. To avoid "
            f"locking the account, this process will not try that password on {node} for "
            f"{format_duration(left)}. Each new command tries it again, so correct it first."
        )
        if node in self._streaks:
            return LogonRefused(f"{node} refused the logon of {self._username}. {advice}")
        refusers = " and ".join(dict.fromkeys(each.node for each in self._refusals))
        return NotTried(
            f"{node} was not tried, because {refusers} refused the logon of {self._username}. "
            + advice
        )

    @contextmanager
    def logon(self, node: str) -> Iterator[None]:
        """Wraps an exchange that uses the password. The block must raise unless it is accepted.

        Logons go one at a time. When one succeeds, all that were waiting go ahead together.
        """
        with self.in_store._turn(node) if self.in_store else nullcontext(), self._turn(node):
            yield
            self.accept(node)

    @contextmanager
    def _turn(self, node: str) -> Iterator[None]:
        with self._changed:
            successes = self._successes
            while self._successes == successes and (wait := self._queue_wait()) > 0:
                self._changed.wait(wait)
            self.check(node)
            self._under_way[this := object()] = time.monotonic()
        try:
            yield
        finally:
            with self._changed:
                self._under_way.pop(this, None)
                self._changed.notify_all()

    def _queue_wait(self) -> float:
        """How long to wait for the logons under way, unless one of them ends first."""
        if not self._under_way:
            return 0
        # Each of them may yet be refused, however slow it is.
        if len(self._under_way) + len(self._counted()) >= MAX_REFUSALS:
            return HOLD_OFF
        return max(self._under_way.values()) + _LOGON_WAIT - time.monotonic()


class _AnyPassword(Account):
    """The refusals of every password that one place in a store has given for one user name.

    Windows adds them up, and a store can give one wrong password after another with nobody looking.
    """

    def __init__(self, username: str) -> None:
        super().__init__(username, node_waits=(0,))

    def _shared_wait(self, node: str) -> float:
        refusers = [each.node for each in self._counted()]
        # A node that has only ever refused must not shut out those that accept.
        is_odd = node in refusers and self._accepted_by and node not in self._accepted_by
        return HOLD_OFF if len(refusers) >= MAX_REFUSALS - bool(is_odd) else 0


@dataclass(frozen=True)
class Hop:
    """The credential that a node's scripts use on other computers."""

    node: str
    username: str
    password: str = field(repr=False)
    via: bool
    source: Secret | None = field(default=None, compare=False)
    """The setting that gave the password."""

    def refused_in(self, error: str) -> bool:
        """Matches codes, since messages are localised. WMI gives `access denied` for a bad
        password.
        """
        return bool(re.search("8007052E|80070005" if self.via else "8007052E", error, re.I))


class Accounts:
    def __init__(self, after_refused_hop: Callable[[], None] = lambda: None) -> None:
        self._accounts: dict[tuple[str, str], Account] = {}
        self._in_stores: dict[tuple[str, ...], Account] = {}
        self._after_refused_hop = after_refused_hop

    def check_hop(self, hop: Hop | None) -> None:
        """Raise if the password was refused too recently to be offered again."""
        if hop:
            self.second_hop(hop).check(hop.node)

    def refuse_hop(self, hop: Hop) -> LogonRefused:
        refusal = self.second_hop(hop).refuse(hop.node)
        if hop.source:
            hop.source.forget()
        self._after_refused_hop()
        return refusal

    def accept_hop(self, hop: Hop) -> None:
        """A script that worked may not have used the password, so this never shortens a wait."""
        with suppress(LogonRefused):
            self.check_hop(hop)
            self.second_hop(hop).accept(hop.node)

    def second_hop(self, hop: Hop) -> Account:
        """Apart from the same account's own logons, since missing rights look like a bad password.

        A node gets no quick retry here, because one script may offer the password several times.
        """
        name = f"{hop.username} on the second hop"
        return self.get(name, hop.password, (2 * HOLD_OFF,), source=hop.source)

    def get(
        self,
        username: str,
        password: str,
        node_waits: tuple[float, ...] = _NODE_WAITS,
        *,
        source: Secret | None = None,
    ) -> Account:
        key = username.casefold(), sha256(password)
        account = self._accounts.setdefault(key, Account(username, node_waits))
        if source and source.in_stores and not account.in_store:
            place = username.casefold(), *source.in_stores
            account.in_store = self._in_stores.setdefault(place, _AnyPassword(username))
        return account
