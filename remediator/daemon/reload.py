"""Notices when the site's files change, and whether the change needs a restart."""

from pathlib import Path

from remediator.config.site import Site
from remediator.model.errors import UserError


def stamp(config: Path, site: Site) -> list[tuple[Path, int, int]]:
    """A value that changes whenever one of the site's files changes."""
    places = (config, site.settings.inventory, site.settings.playbooks, site.root / "actions")
    files = [file for place in places for file in (place, *place.rglob("*"))]
    stamps = []
    for file in sorted(files):
        try:
            stat = file.stat()
        except OSError:
            continue
        stamps.append((file, stat.st_mtime_ns, stat.st_size))
    return stamps


def refuse_what_needs_a_restart(running: Site, edited: Site) -> None:
    for key in ("state", "database", "web"):
        if getattr(running.settings, key) != getattr(edited.settings, key):
            raise UserError(f"`{key}` has changed, and that takes a restart of the daemon.")
