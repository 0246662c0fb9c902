"""Free disk space for a SQLite state. PostgreSQL's disk is not visible, and counts as infinite."""

import math
import shutil

from remediator.config.settings import Settings

MB = 1_000_000
LOW = 500 * MB
FULL = 1 * MB


def free(settings: Settings) -> float:
    try:
        return math.inf if settings.database else shutil.disk_usage(settings.state).free
    except OSError:
        return math.inf


def is_full(settings: Settings) -> bool:
    return free(settings) < FULL


def shortage(settings: Settings) -> str | None:
    """A warning for the user if the disk is full or nearly full."""
    left, disk = free(settings), f"The disk that holds {settings.state}"
    if left < FULL:
        return f"{disk} is full. Free some space on it, but delete nothing in that folder."
    if left < LOW:
        return f"{disk} has only {left // MB} MB free. Once it is full, no fix can be applied."
    return None
