"""Reads a text file that a user has saved: YAML, a script or a secret, and notices edits."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

MOST_BYTES = 4 * 2**20


class UnreadableFile(Exception):
    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(cause)
        self.cause, self.line = cause, line


def read_text(path: Path, *, most: int = MOST_BYTES, errors: str = "strict") -> str:
    """Newlines become \\n, so that a script's hash does not depend on who saved it."""
    try:
        with path.open("rb") as file:
            data = file.read(most + 1)
        if len(data) > most:
            raise UnreadableFile(f"the file is over {most >> 20} MB; split it")
        return re.sub(r"\r\n?", "\n", data.decode(json.detect_encoding(data), errors))
    except OSError as error:
        raise UnreadableFile(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        cause = "the file is neither UTF-8 nor UTF-16 (was it saved as ANSI?); save it as UTF-8"
        raise UnreadableFile(cause, error.object.count(b"\n", 0, error.start) + 1) from None


def stamps(places: Iterable[Path]) -> dict[Path, tuple[int, int]]:
    """A value that changes whenever one of these files, or a file in these folders, changes."""
    found = {}
    for place in places:
        with suppress(OSError):
            for file in (place, *place.rglob("*")):
                with suppress(OSError):
                    stat = file.stat()
                    found[file] = stat.st_mtime_ns, stat.st_size
    return found
