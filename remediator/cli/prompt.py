"""Asks at the terminal without blocking, as the answer may come from chat first."""

import os
import sys
import threading
from queue import Empty, SimpleQueue

from rich.console import Console
from rich.text import Text

from remediator.model.notices import Choice

_ANSWERS: dict[str, Choice] = {
    **dict.fromkeys(("y", "yes", "approve"), "approve"),
    **dict.fromkeys(("s", "skip"), "skip"),
    **dict.fromkeys(("n", "no", "d", "deny", ""), "deny"),
}


class Prompt:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._lines: SimpleQueue[str] = SimpleQueue()
        self._reader: threading.Thread | None = None
        self._approval: str | None = None

    def ask(self, approval: str) -> None:
        # What was typed before a plan was shown is no answer to it.
        _discard_typed_ahead()
        while not self._lines.empty():
            self._lines.get()
        self._approval = approval
        self._show()
        if self._reader is None or not self._reader.is_alive():
            self._reader = threading.Thread(target=self._read, name="prompt", daemon=True)
            self._reader.start()

    @property
    def is_open(self) -> bool:
        return self._approval is not None

    def drop(self) -> None:
        if self._approval:
            self._console.print()
        self._approval = None

    def answer(self) -> tuple[str, Choice] | None:
        if self._approval is None:
            return None
        try:
            choice = _ANSWERS.get(self._lines.get_nowait().strip().lower())
        except Empty:
            return None
        if choice is None:
            self._show()
            return None
        approval, self._approval = self._approval, None
        return approval, choice

    def _show(self) -> None:
        self._console.print(Text("Apply this plan? [y]es, [s]kip it, [N]o: ", "bold"), end="")

    def _read(self) -> None:
        # Unbuffered: Python cannot exit cleanly while a thread holds the lock of sys.stdin.
        while typed := os.read(sys.stdin.fileno(), 1024):
            self._lines.put(typed.decode(errors="replace"))
        self._lines.put("")


def _discard_typed_ahead() -> None:
    """Until the first question nothing reads the terminal, which keeps what is typed."""
    if not sys.stdin.isatty():
        return
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)
