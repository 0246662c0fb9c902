"""How much room an SQLite state has left. PostgreSQL's disk cannot be seen from here."""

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
    """What to tell a person, if the disk is full or nearly so."""
    left, disk = free(settings), f"The disk that holds {settings.state}"
    if left < FULL:
        return f"{disk} is full. Free some space on it, but delete nothing in that folder."
    if left < LOW:
        return f"{disk} has only {left // MB} MB free. Once it is full, nothing can be fixed."
    return None
