"""Reads a text file that a user has saved: YAML, a script or a secret."""

import json
import re
from pathlib import Path

MOST_BYTES = 4 * 2**20


class UnreadableFile(Exception):
    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(cause)
        self.cause, self.line = cause, line


def read_text(path: Path) -> str:
    """Newlines become \\n, so that a script's hash does not depend on who saved it."""
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise UnreadableFile(f"the file is over {MOST_BYTES >> 20} MB; split it")
        return re.sub(r"\r\n?", "\n", data.decode(json.detect_encoding(data)))
    except OSError as error:
        raise UnreadableFile(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        cause = "the file is neither UTF-8 nor UTF-16 (was it saved as ANSI?); save it as UTF-8"
        raise UnreadableFile(cause, error.object.count(b"\n", 0, error.start) + 1) from None
