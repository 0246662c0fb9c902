"""Sets the daemon's process up for thousands of sessions."""

import ctypes
import platform
import sys
from contextlib import suppress

MOST_FILES = 65536
_M_ARENA_MAX = -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def allow_many_files() -> None:
    """Each session takes an open file, and a process is usually allowed 1,024 until it asks."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = MOST_FILES if hard == resource.RLIM_INFINITY else min(hard, MOST_FILES)
        if 0 < soft < wanted:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def use_one_heap() -> None:
    """glibc gives threads heaps of their own, and each would slowly grow to hold every session.

    They spare threads from waiting for each other, but Python's threads take turns anyway.
    """
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def return_free_memory() -> None:
    """Sessions that come and go leave holes in the heap, which glibc keeps until it is asked."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
