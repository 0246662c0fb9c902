"""Reads a secret from what a program prints. Nothing that it prints ever goes into a message."""

import atexit
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from remediator.model.errors import UserError
from remediator.model.secret_stores import NotRead, too_slow
from remediator.model.secrets import Secret

MOST_OUTPUT = 64 * 2**10
_BY_HAND = "To see why, run it yourself as the same user, with the path as its last argument"


def read(command: Sequence[Secret], root: Path, timeout: float, path: str) -> str:
    try:
        name, *arguments = (each.reveal() for each in command)
    except UserError as error:
        raise NotRead(f"in the store's `command`, {error}") from None
    program = _find(name, root)
    output = _output([str(program), *arguments, path], root, timeout, program.name)
    try:
        return output.decode(json.detect_encoding(output)).rstrip("\r\n")
    except UnicodeDecodeError:
        raise NotRead(f"{program.name} printed text that is neither UTF-8 nor UTF-16") from None


def _find(name: str, root: Path) -> Path:
    """As in a shell, a name with no folder is looked for on PATH."""
    has_folder = Path(name).name != name
    beside = root / os.path.expanduser(name)  # noqa: PTH111 (never raises)
    found = shutil.which(str(beside) if has_folder else name)
    # Windows hands these to cmd.exe, which would read `&` or `%` in an argument as its own syntax.
    if (found or name).rstrip(". ").lower().endswith((".bat", ".cmd")):
        raise NotRead(
            "a .bat or .cmd file would run in a shell. Name the program that it starts, or a script"
            " as in [powershell, -NoProfile, -File, get-secret.ps1]"
        )
    if found:
        return Path(found).absolute()
    if " " in Path(name).name or " -" in name:  # The rest may hold a token, so it is not quoted.
        raise NotRead(
            "the first item of `command` names no program. Give each argument as an item of its"
            " own, as in [pass, show]"
        )
    if has_folder:
        raise NotRead(f"{beside} does not exist, or this user may not run it")
    raise NotRead(
        f"there is no program {name} on PATH. Give its whole path, or ./{name} if it is beside the"
        " settings"
    )


def _output(arguments: list[str], folder: Path, timeout: float, name: str) -> bytes:
    try:
        # In a session of its own it cannot prompt at the terminal, and its children end with it.
        process = subprocess.Popen(
            arguments,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        raise NotRead(f"{name} could not be started: {error.strerror}") from None
    printed: list[bytes] = []

    def collect() -> None:
        assert process.stdout
        with process.stdout:
            printed.append(process.stdout.read(MOST_OUTPUT + 1))
        if len(printed[0]) <= MOST_OUTPUT:
            process.wait()

    reader = threading.Thread(target=collect, name="secret", daemon=True)
    end = atexit.register(partial(_end, process))
    has_ended = False
    try:
        reader.start()
        reader.join(timeout)
        has_ended = not reader.is_alive() and process.returncode is not None
    finally:
        atexit.unregister(end)
        if not has_ended:
            end()
    if printed and len(printed[0]) > MOST_OUTPUT:
        raise NotRead(f"{name} printed more than {MOST_OUTPUT >> 10} KB")
    if not has_ended:
        raise NotRead(f"{too_slow(name, timeout)}. If it needs longer, raise the store's `timeout`")
    if process.returncode:
        raise NotRead(f"{name} exited with code {process.returncode}. {_BY_HAND}")
    return printed[0]


def _end(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError, subprocess.TimeoutExpired):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait(1)
