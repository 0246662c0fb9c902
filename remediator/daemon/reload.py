"""Notices when the site's files change, and whether the change needs a restart."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from remediator.config.site import Site
from remediator.model.errors import UserError


def stamp(config: Path, site: Site, scripts: Iterable[Path]) -> dict[Path, tuple[int, int]]:
    """A value that changes whenever one of the site's files, or of `scripts`, changes."""
    places = (config, site.settings.inventory, site.settings.playbooks, site.root / "actions")
    stamps = {}
    for place in (*places, *scripts):
        with suppress(OSError):
            for file in (place, *place.rglob("*")):
                with suppress(OSError):
                    stat = file.stat()
                    stamps[file] = stat.st_mtime_ns, stat.st_size
    return stamps


def refuse_what_needs_a_restart(running: Site, edited: Site) -> None:
    for key in ("state", "database", "web"):
        if getattr(running.settings, key) != getattr(edited.settings, key):
            raise UserError(f"`{key}` has changed, and that takes a restart of the daemon.")
