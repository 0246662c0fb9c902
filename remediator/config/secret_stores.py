"""Makes a site's stores from its settings. Nothing here asks a store for anything."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from remediator.config import secret_command
from remediator.config.document import Document
from remediator.config.secret_settings import SecretStore, is_store_name
from remediator.config.secret_vault import VaultReader
from remediator.model.base import Model
from remediator.model.secret_stores import Store, Stores


class _Section(Model):
    secrets: dict[str, SecretStore] = {}


def read_stores(settings: Document) -> Stores:
    """Call this before the settings are read, so that their own references are recognised.

    A store with a mistake is left undefined. Reading the settings then reports the mistake.
    """
    entries = settings.find(["secrets"])[0].value if settings.has("secrets") else None
    if not (isinstance(entries, dict) and settings.root):
        return settings.stores
    settings.stores = stores = Stores(filter(is_store_name, entries))
    draft = Document(settings.path, [], settings.root, stores)
    data = draft.data(_Section)
    given = data.get("secrets") if isinstance(data, dict) else None
    valid = {
        name: _store(keys, settings.root)
        for name, entry in (given if isinstance(given, dict) else {}).items()
        if (keys := draft.validate(SecretStore, entry, ["secrets", name]))
    }
    stores.define(valid)
    return stores


def _store(keys: SecretStore, root: Path) -> Store:
    read: Callable[[str], str]
    if keys.vault:
        read = VaultReader(keys.vault, keys.timeout).read
    else:
        assert keys.command
        read = partial(secret_command.read, keys.command, root, keys.timeout)
    return Store(read, timeout=keys.timeout, cache=keys.cache, settings=(root, keys))
