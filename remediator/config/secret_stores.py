"""Makes a site's stores from its settings. Nothing here asks a store for anything."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from remediator.config import secret_command
from remediator.config.document import Document
from remediator.config.secret_settings import SecretStore, is_store_name
from remediator.config.secret_vault import VaultReader
from remediator.model.secret_stores import Store, Stores


def declare_stores(settings: Document) -> Stores:
    """Call this before the settings are read, so that their own references are recognised."""
    entries = settings.find(["secrets"])[0].value if settings.has("secrets") else None
    settings.stores = Stores(filter(is_store_name, entries if isinstance(entries, dict) else ()))
    return settings.stores


def define_stores(stores: Stores, settings: Mapping[str, SecretStore], root: Path) -> None:
    stores.define({name: _store(each, root) for name, each in settings.items()})


def _store(keys: SecretStore, root: Path) -> Store:
    read: Callable[[str], str]
    if keys.vault:
        read = VaultReader(keys.vault, keys.timeout).read
    else:
        assert keys.command
        read = partial(secret_command.read, keys.command, root, keys.timeout)
    return Store(read, timeout=keys.timeout, cache=keys.cache, settings=(root, keys))
