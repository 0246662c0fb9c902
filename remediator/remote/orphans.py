"""The shells on a node that are waiting to be closed: our own, and those of dead controllers."""

import math
import time
from contextlib import suppress
from typing import Protocol

from pypsrp.exceptions import WSManFaultError
from pypsrp.wsman import SelectorSet

from remediator.remote.connection import Connection

_RESOURCE = "http://schemas.microsoft.com/powershell/Microsoft.PowerShell"


class ShellRecords(Protocol):
    """Keeps our shells' ids where they outlive this process. No method raises, or waits long."""

    def add(self, shell: str, node: str, idle_timeout: float, *, for_changes: bool) -> list[str]:
        """Record a shell. Returns those of dead controllers on the node that are safe to close."""

    def leave(self, shell: str) -> None:
        """The shell is out of use, and the node will end it after its idle timeout."""

    def forget(self, shell: str) -> None:
        """The shell is gone, or was never opened."""

    def keep_for_change(self, shell: str) -> bool:
        """Record that a change may run in the shell.

        False if another controller may have taken us for dead, and be about to close it.
        """


class NoRecords:
    """For a process that writes no heartbeat. No other process knows of its shells."""

    def add(self, shell: str, node: str, idle_timeout: float, *, for_changes: bool) -> list[str]:
        return []

    def leave(self, shell: str) -> None:
        pass

    def forget(self, shell: str) -> None:
        pass

    def keep_for_change(self, shell: str) -> bool:
        return True


class Orphans:
    """Shells on one node that nobody is connected to, and that are safe to close."""

    def __init__(self, node: str, records: ShellRecords) -> None:
        self.records = records
        self._node = node
        self._expiries: dict[str, float] = {}

    def __bool__(self) -> bool:
        return bool(self._expiries)

    def record(self, shell: str, idle_timeout: float, *, for_changes: bool) -> None:
        """Record a shell of ours, and take on those that dead controllers have left."""
        left = self.records.add(shell, self._node, idle_timeout, for_changes=for_changes)
        self._expiries.update(dict.fromkeys(left, math.inf))

    def add(self, shell: str, idle_timeout: float) -> None:
        self._expiries[shell] = time.monotonic() + idle_timeout
        self.records.leave(shell)

    def close(self, connection: Connection) -> None:
        """Close the shells. If the node cannot be reached, the rest are kept for the next call."""
        for shell, expiry in self._expiries.copy().items():
            if time.monotonic() < expiry:
                selectors = SelectorSet()
                selectors.add_option("ShellId", shell)
                # A fault means that the shell is already gone.
                with suppress(WSManFaultError):
                    connection.delete(_RESOURCE, selector_set=selectors)
            self._expiries.pop(shell, None)
            self.records.forget(shell)
