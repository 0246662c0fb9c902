"""A digest of everything that decides how a site loads: its files, and Remediator's own."""

import hashlib
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import pydantic

import remediator
from remediator.model.files import MOST_BYTES

_PACKAGE = Path(remediator.__file__).parent
_PASSED_OVER = {".git", "__pycache__"}


def fingerprint(places: Iterable[str], variables: Iterable[str]) -> str:
    """It changes with any file in or below `places`, and with these environment variables."""
    digest = hashlib.sha256()
    home = os.path.expanduser("~")  # noqa: PTH111 (never raises)
    # Installing any library changes the folder that holds them all.
    libraries = _stamp(Path(pydantic.__file__).parents[1].stat())
    values = [(name, os.environ.get(name)) for name in variables]
    digest.update(ascii([sys.version, libraries, home, values]).encode())
    own = [str(_PACKAGE), str(_PACKAGE.parent / "playbooks")]
    digest.update(ascii([(path, _stamp(found)) for path, found in _files(own)]).encode())
    for path, found in _files(places):
        digest.update(ascii((path, _stamp(found))).encode())
        # Two edits in one tick of the file system's clock can leave the same stamp.
        if stat.S_ISREG(found.st_mode) and found.st_size <= MOST_BYTES:
            with suppress(OSError), open(path, "rb", buffering=0) as file:  # noqa: PTH123 (quicker)
                digest.update(b"read" + file.read())
    return digest.hexdigest()


def _stamp(found: os.stat_result) -> tuple[int, ...]:
    return found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns


def _files(places: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Each file and folder, through links too. A folder's stamp shows a link that is broken."""
    left, seen = list(places), set()
    while left:
        with suppress(OSError, ValueError):
            found = os.stat(path := left.pop())  # noqa: PTH116 (quicker)
            yield path, found
            if stat.S_ISDIR(found.st_mode) and (found.st_dev, found.st_ino) not in seen:
                seen.add((found.st_dev, found.st_ino))
                with os.scandir(path) as entries:
                    left += sorted(x.path for x in entries if x.name not in _PASSED_OVER)
