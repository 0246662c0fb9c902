"""Run as a script, this is a real process that holds a file until its input ends.

holder.py FILE FROM LENGTH      (a LENGTH of 0 locks nothing)
"""

import os
import sys


def try_lock(descriptor: int, start: int, length: int) -> bool:
    """The lock lasts until the file is closed."""
    try:
        if sys.platform == "win32":
            import msvcrt

            os.lseek(descriptor, start, os.SEEK_SET)
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, length)
        else:
            import fcntl

            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, length, start)
    except (BlockingIOError, PermissionError):
        return False
    return True


if __name__ == "__main__":
    path, start, length = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    descriptor = os.open(path, os.O_RDWR)
    if not length or try_lock(descriptor, start, length):
        print("holding", flush=True)
        sys.stdin.read()
