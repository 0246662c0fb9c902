"""Saves what `status` and `pause` need of a valid site, so that they need not load it again.

The summary is JSON, and holds names only: no address, account or var. It is used only while its
checksum fits both its own text and the site's fingerprint. Nothing that changes a node reads it.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from remediator.config.fingerprint import fingerprint
from remediator.config.inventory import Cluster, Inventory, Node
from remediator.config.problems import Problem
from remediator.config.settings import Settings
from remediator.config.settings_file import read_settings
from remediator.config.site import Site
from remediator.model.base import sha256
from remediator.model.private_files import write_private

FILE = "site-summary.txt"


@dataclass(frozen=True, slots=True)
class _ListedNode:
    """The part of a `Node` that a summary has. Asking for any other part is an error."""

    name: str
    groups: list[str]
    cluster: str | None
    only_observed: bool

    unit = Node.unit
    in_any = Node.in_any


class _SummarizedSite:
    """Stands in for a `Site`. Asking for a part that the summary lacks loads the whole site."""

    imports = ()
    """These commands ask only for an import's trouble, and a site with any has no summary."""

    def __init__(self, path: Path, settings: Settings, summary: dict[str, Any]) -> None:
        self._path, self.settings, self.unwatched = path, settings, summary["unwatched"]
        nodes = {row[0]: cast(Node, _ListedNode(*row)) for row in summary["nodes"]}
        clusters = {name: Cluster(**keys) for name, keys in summary["clusters"].items()}
        self.inventory = Inventory(nodes, clusters)

    @cached_property
    def _whole(self) -> Site:
        from remediator.config.load import read_site

        return read_site(self._path).site

    def __getattr__(self, name: str) -> Any:
        return getattr(self._whole, name)


class Summary:
    """The saved summary of the site whose settings are at `path`, as its files are now."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._sources: object = None
        self._fingerprint = ""
        self.site: Site | None = None
        """None if there is no summary that fits. Its nodes cannot be used to reach a server."""
        problems: list[Problem] = []
        settings, _ = read_settings(path, problems)
        if problems:
            return
        checksum, text, summary = _read(settings.state / FILE)
        self._sources = _folders(path, settings), summary["files"], summary["variables"]
        self._fingerprint = self._fingerprint_now(settings, summary)
        if checksum == sha256(self._fingerprint + text):
            self.site = cast(Site, _SummarizedSite(path, settings, summary))

    def save(self, site: Site) -> None:
        """Takes the site from a `load_site` that began after this object was made.

        The summary gets a checksum only if its files are the same as before that load. Which files
        those are is known only from an earlier load, so a first save may only name them.
        """
        summary = _summary_of(site)
        text = json.dumps(summary)
        sources = _folders(self._path, site.settings), summary["files"], summary["variables"]
        fits = (
            sources == self._sources
            and not any(each.trouble or each.is_new for each in site.imports)
            and all(each.saved.stamp == each.source.stamp() for each in site.imports)
            and self._fingerprint == self._fingerprint_now(site.settings, summary)
        )
        if fits or sources != self._sources:
            checksum = sha256(self._fingerprint + text) if fits else ""
            with suppress(OSError):
                write_private(site.settings.state / FILE, f"{checksum}\n{text}".encode())

    def _fingerprint_now(self, settings: Settings, summary: dict[str, Any]) -> str:
        places = [*_folders(self._path, settings), *summary["files"]]
        return fingerprint(places, summary["variables"])


def _folders(path: Path, settings: Settings) -> list[str]:
    path = path.absolute()
    return [*map(str, (path, settings.inventory, settings.playbooks, path.parent / "actions"))]


def _summary_of(site: Site) -> dict[str, Any]:
    inventory = site.inventory
    secrets = {name for name in site.looked_up if name.startswith("file:")}
    # An ansible.cfg in any folder above a source would change how that source is read.
    above = {x / "ansible.cfg" for each in site.imports for x in each.source.path.parents}
    files = {*map(str, site.other_files | above), *(x.removeprefix("file:") for x in secrets)}
    return {
        "files": sorted(files),
        "variables": sorted(site.looked_up - secrets),
        "nodes": [(x.name, x.groups, x.cluster, x.only_observed) for x in inventory.nodes.values()],
        "clusters": {name: cluster.as_stored() for name, cluster in inventory.clusters.items()},
        "unwatched": site.unwatched,
    }


def _read(file: Path) -> tuple[str, str, dict[str, Any]]:
    """The checksum, its text, and that text parsed. A damaged file counts as none."""
    with suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
        checksum, _, text = file.read_text("ascii").partition("\n")
        summary = json.loads(text)
        if all(_is_names(summary[key]) for key in ("files", "variables")):
            return checksum, text, summary
    return "", "", {"files": [], "variables": []}


def _is_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(x, str) and x.isprintable() for x in value)
