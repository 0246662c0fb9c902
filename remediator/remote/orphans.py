"""Shells that are waiting to be closed."""

import time
from contextlib import suppress

from pypsrp.exceptions import WSManFaultError
from pypsrp.wsman import SelectorSet

from remediator.remote.connection import Connection

_RESOURCE = "http://schemas.microsoft.com/powershell/Microsoft.PowerShell"


class Orphans:
    """Shells that we opened but are no longer connected to, and that are safe to close."""

    def __init__(self) -> None:
        self._expiries: dict[str, float] = {}

    def __bool__(self) -> bool:
        return bool(self._expiries)

    def add(self, shell: str, idle_timeout: float) -> None:
        self._expiries[shell] = time.monotonic() + idle_timeout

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
