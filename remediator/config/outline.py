"""A summary of a site. The audit log compares two summaries to record what an edit changed."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from remediator.config.site import Site
from remediator.model.base import canonical, sha256
from remediator.model.secrets import Secret, conceal, is_reference


def outline(site: Site) -> dict[str, str]:
    """The value of each setting, and a digest of each other entry. Neither includes a secret."""
    inventory, catalogue = site.inventory, site.catalogue
    parts: dict[str, dict[str, Any]] = {
        "node": inventory.nodes,
        "cluster": inventory.clusters,
        "group": inventory.groups,
        "import": {each.source.name: each.entry for each in site.imports},
        "playbook": site.playbooks,
        "action": {name: (x.script_hash, x.declaration) for name, x in catalogue.actions.items()},
        "probe": {name: (x.script_hash, x.declaration) for name, x in catalogue.probes.items()},
    }
    return dict(_leaves("settings", site.settings)) | {
        f"{kind} {name}": sha256(canonical(dict(_leaves("", part))))[:12]
        for kind, named in parts.items()
        for name, part in named.items()
    }


def changes(before: dict[str, str], now: dict[str, str]) -> list[str]:
    differing = (key for key in sorted(before | now) if before.get(key) != now.get(key))
    return [_change(key, before.get(key), now.get(key)) for key in differing]


def _change(key: str, old: str | None, new: str | None) -> str:
    if key.startswith("settings."):
        return f"{key.removeprefix('settings.')}: {old or 'unset'} -> {new or 'unset'}"
    return f"{key} {'added' if old is None else 'removed' if new is None else 'changed'}"


def _leaves(path: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, BaseModel) and not isinstance(value, Secret):
        # In a list item, such as an override, leaving a key out differs from giving its default.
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
