"""Lists and saves the files that a run collected. They may hold secrets."""

import os
import re
from pathlib import Path
from typing import Any

from remediator.approvals.actors import Actor
from remediator.config.site import Site
from remediator.model.base import sha256
from remediator.model.errors import NotFound, UserError
from remediator.model.text import counted, format_size, one_line
from remediator.model.times import iso
from remediator.operator_commands import rights
from remediator.operator_commands.ids import ids_named, runs_named
from remediator.store import artifacts, audit, runs
from remediator.store.artifacts import Artifact
from remediator.store.database import Database, Tx, time_of

SAME_DOWNLOAD_WITHIN = 60
"""For so many seconds, one record covers a person's downloads of one file, as by a double tap."""
_SAVED = "artifacts.saved"
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.IGNORECASE)


def listing(db: Database, site: Site, actor: Actor, id: str) -> list[dict[str, Any]]:
    with db.read() as tx:
        return list(map(_document, viewable(tx, site, actor, id)))


def viewable(tx: Tx, site: Site, actor: Actor, id: str) -> list[Artifact]:
    """A step may have collected files on another team's node."""
    rights.require_story(tx, site, actor, id)
    grant = rights.followable(tx, site, actor, id)
    found = artifacts.of_runs(tx, list(ids_named(tx, id)))
    return [each for each in found if grant.has_node(each.node)]


def _savable(tx: Tx, site: Site, actor: Actor, id: str) -> list[Artifact]:
    """A person has `run` and `view` for the same nodes and playbooks, if they have both."""
    rights.require(site, actor, "run", "save artifacts")
    return viewable(tx, site, actor, id)


def save(db: Database, site: Site, actor: Actor, id: str, folder: Path) -> list[dict[str, Any]]:
    """Write each artifact to `folder/NODE/NAME`, for its owner alone. No file is replaced."""
    rights.require_terminal(actor, "save artifacts to a folder")
    # Recorded first, so that no copy leaves unrecorded.
    with db.write() as tx:
        found = _savable(tx, site, actor, id)
        for run in runs_named(tx, id):
            if own := [each for each in found if each.run == run.id]:
                summary = f"Saving {counted(len(own), 'artifact')} to {folder.absolute()}"
                _record(tx, actor, own, summary)
    saved = []
    for artifact in found:
        with db.read() as tx:
            content = artifacts.content_of(tx, artifact)
        if content is not None:
            saved.append(_document(artifact) | {"saved_as": str(_write(folder, artifact, content))})
    return saved


def download(db: Database, site: Site, actor: Actor, id: str, key: str) -> tuple[str, bytes]:
    """Returns a safe name for the file, and its bytes. `key` is from `key_of`."""
    with db.write() as tx:
        artifact = next((x for x in _savable(tx, site, actor, id) if key_of(x) == key), None)
        if not artifact or (content := artifacts.content_of(tx, artifact)) is None:
            raise NotFound(f"{id} has no such artifact. Old ones are pruned.")
        summary = f"Downloading {one_line(artifact.path, 1000)} of {artifact.node} ({actor.via})"
        since = time_of(tx) - SAME_DOWNLOAD_WITHIN
        recent = list(audit.search(tx, run=artifact.run, kind=_SAVED, since=since))
        this = (actor.name, summary, _detail([artifact]))
        if this not in [(x["actor"], x["summary"], x["detail"]) for x in recent]:
            _record(tx, actor, [artifact], summary)
    return file_name(artifact), content


def key_of(artifact: Artifact) -> str:
    """SQLite may give a pruned artifact's `seq` to another, so a page cannot name it by that."""
    return sha256(f"{artifact.step} {artifact.path}")[:16]


def file_name(artifact: Artifact) -> str:
    return _plain_name(re.split(r"[\\/]", artifact.path)[-1])


def size_in_words(size: int, size_on_node: int) -> str:
    whole = format_size(size_on_node)
    return f"the last {format_size(size)} of {whole}" if size < size_on_node else format_size(size)


def _record(tx: Tx, actor: Actor, of_one_run: list[Artifact], summary: str) -> None:
    run = runs.get(tx, of_one_run[0].run)
    about = {"node": run.node, "incident": run.incident, "run": run.id}
    audit.append(tx, _SAVED, summary, actor=actor.name, detail=_detail(of_one_run), **about)


def _detail(saved: list[Artifact]) -> dict[str, Any]:
    return {"steps": sorted({each.step for each in saved})}


def _document(artifact: Artifact) -> dict[str, Any]:
    fields = {name: value for name, value in artifact._asdict().items() if name != "seq"}
    return fields | {"collected_at": iso(artifact.collected_at)}


def _write(folder: Path, artifact: Artifact, content: bytes) -> Path:
    place = folder / _plain_name(artifact.node)
    wanted = path = place / file_name(artifact)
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
