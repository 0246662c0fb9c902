"""Loading the site again when its files change, and auditing what each load changed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from remediator.config.site import Site
from remediator.model.base import canonical, sha256
from remediator.model.errors import UserError
from remediator.model.notices import Notice
from remediator.model.text import clip
from remediator.store import audit, outbox
from remediator.store.database import Tx
from remediator.syntax.secrets import Secret, conceal, is_reference


def stamp(config: Path, site: Site) -> list[tuple[Path, int, int]]:
    """Differs whenever one of the site's files does."""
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


def record_load(tx: Tx, site: Site) -> None:
    last = next(audit.search(tx, kind="site.loaded", last=1), None)
    before, now = last["detail"]["outline"] if last else {}, outline(site)
    changes = [
        _change(key, before.get(key), now.get(key))
        for key in sorted(before | now)
        if last and before.get(key) != now.get(key)
    ]
    summary = f"Loaded {len(site.inventory.nodes)} nodes and {len(site.playbooks)} playbooks"
    if changes:
        summary += f". {clip('; '.join(changes), 1000)}"
    audit.append(tx, "site.loaded", summary, detail={"changes": changes, "outline": now})


def record_refusal(tx: Tx, error: Exception) -> None:
    title = "An edit was not loaded. The last good version keeps running."
    audit.append(tx, "site.refused", f"{title} {error}")
    outbox.post(tx, Notice(title=title, lines=str(error).splitlines(), severity="warning"))


def _change(key: str, old: str | None, new: str | None) -> str:
    if key.startswith("settings."):
        return f"{key.removeprefix('settings.')}: {old or 'unset'} -> {new or 'unset'}"
    return f"{key} {'added' if old is None else 'removed' if new is None else 'changed'}"


def outline(site: Site) -> dict[str, str]:
    """Each setting's value, and a digest of everything else. No secret goes into either."""
    inventory, catalogue = site.inventory, site.catalogue
    parts: dict[str, dict[str, Any]] = {
        "node": inventory.nodes,
        "cluster": inventory.clusters,
        "group": inventory.groups,
        "playbook": site.playbooks,
        "action": {name: (x.script_hash, x.declaration) for name, x in catalogue.actions.items()},
        "probe": {name: (x.script_hash, x.declaration) for name, x in catalogue.probes.items()},
    }
    return dict(_leaves("settings", site.settings)) | {
        f"{kind} {name}": sha256(canonical(dict(_leaves("", part))))[:12]
        for kind, named in parts.items()
        for name, part in named.items()
    }


def _leaves(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, BaseModel) and not isinstance(value, Secret):
        # In a list, as among overrides, a key that is left out differs from one set to its default.
        given = value.model_fields_set if path.rpartition(".")[2].isdigit() else vars(value)
        value = {key: getattr(value, key) for key in given}
    elif isinstance(value, list | tuple):
        value = dict(enumerate(value, start=1))
    if is_reference(value):
        yield path, conceal(value)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(f"{path}.{key}", item)
    elif value is not None:
        yield path, str(value)
