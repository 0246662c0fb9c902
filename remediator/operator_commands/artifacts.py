"""Lists and saves the files that a run collected. They may hold secrets."""

import os
import re
from pathlib import Path
from typing import Any

from remediator.approvals.actors import Actor
from remediator.config.site import Site
from remediator.model.errors import UserError
from remediator.model.text import counted
from remediator.model.times import iso
from remediator.operator_commands import rights
from remediator.operator_commands.ids import runs_named
from remediator.store import artifacts, audit
from remediator.store.artifacts import Artifact
from remediator.store.database import Database, Tx

_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)


def listing(db: Database, site: Site, actor: Actor, id: str) -> list[dict[str, Any]]:
    with db.read() as tx:
        found = _viewable(tx, site, actor, id)
        return list(map(_document, found))


def _viewable(tx: Tx, site: Site, actor: Actor, id: str) -> list[Artifact]:
    """A step may have collected files on another team's node."""
    rights.require_terminal(actor, "see artifacts")
    grant = rights.viewable(site, actor)
    rights.require_story(tx, site, actor, id)
    found = artifacts.of_runs(tx, [run.id for run in runs_named(tx, id)])
    return [each for each in found if grant.has_node(each.node)]


def save(db: Database, site: Site, actor: Actor, id: str, folder: Path) -> list[dict[str, Any]]:
    """Write each artifact to `folder/NODE/NAME`, for its owner alone. No file is replaced."""
    # Recorded first, so that no copy leaves unrecorded.
    with db.write() as tx:
        found = _viewable(tx, site, actor, id)
        for run in runs_named(tx, id):
            if count := sum(each.run == run.id for each in found):
                summary = f"Saving {counted(count, 'artifact')} to {folder.absolute()}"
                about = {"node": run.node, "incident": run.incident, "run": run.id}
                audit.append(tx, "artifacts.saved", summary, actor=actor.name, detail={}, **about)
    saved = []
    for artifact in found:
        with db.read() as tx:
            content = artifacts.content_of(tx, artifact)
        if content is not None:
            saved.append(_document(artifact) | {"saved_as": str(_write(folder, artifact, content))})
    return saved


def _document(artifact: Artifact) -> dict[str, Any]:
    fields = {name: value for name, value in artifact._asdict().items() if name != "seq"}
    return fields | {"collected_at": iso(artifact.collected_at)}


def _write(folder: Path, artifact: Artifact, content: bytes) -> Path:
    place = folder / _plain_name(artifact.node)
    wanted = path = place / _plain_name(re.split(r"[\\/]", artifact.path)[-1])
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        place.mkdir(mode=0o700, exist_ok=True)
        number = 1
        while os.path.lexists(path):
            number += 1
            path = wanted.with_name(f"{wanted.stem}-{number}{wanted.suffix}")
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None
    return path


def _plain_name(name: str) -> str:
    """A node chose the name, and on no system may it be a path, a device or a hidden file."""
    name = re.sub(r"[^\w .()+=@-]", "_", name).encode()[-200:].decode(errors="ignore").strip(". ")
    return f"_{name}" if not name or _DEVICE.match(name) else name
