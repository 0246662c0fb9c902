"""Reads the settings file, which says where the rest of the site is."""

from pathlib import Path

from remediator.config.document import Document
from remediator.config.problems import Problem, short
from remediator.config.secret_stores import read_stores
from remediator.config.settings import Settings


def read_settings(path: Path, problems: list[Problem]) -> tuple[Settings, Document]:
    """Reads the settings. The document has their stores.

    If they are invalid, returns the defaults with the paths that were given, so that the rest of
    the site can still be checked.
    """
    root = path.absolute().parent
    document = Document(path.absolute(), problems, root)
    document.stores = read_stores(document)
    data = document.data(Settings)
    settings = document.validate(Settings, data) or Settings()
    document.report_ambiguous()
    paths = {}
    for key in ("inventory", "playbooks", "state"):
        given = data.get(key) if isinstance(data, dict) else None
        paths[key] = given if isinstance(given, Path) else root / getattr(settings, key)
        # Git keeps no empty folder, so a missing folder is no error if it has the default name.
        if key != "state" and paths[key] != root / key and not paths[key].exists():
            document.report([key], f"`{key}`: there is no {short(paths[key])}")
    return settings.model_copy(update=paths), document
