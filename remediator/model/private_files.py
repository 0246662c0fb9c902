"""Writes a file of the state folder, which only its owner can read."""

import os
import sys
import tempfile
from contextlib import suppress
from pathlib import Path


def write_private(path: Path, content: bytes) -> None:
    """The file is replaced whole, or not at all. Raises OSError."""
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.stem}-")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
        give_to_owner_of_folder(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def give_to_owner_of_folder(path: Path) -> None:
    """A command run with sudo must not leave a file that the daemon cannot open."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(path, path.parent.stat().st_uid, -1, follow_symlinks=False)
