"""Opens a site's database: creates it if it is new, and upgrades it if it is old."""

from pathlib import Path

from remediator.config.settings import Settings
from remediator.model.errors import UserError
from remediator.store.database import (
    REVISION,
    UPGRADE_LOCK,
    Database,
    StoreError,
    Unusable,
    create_private,
    revision_of,
    stage_of_move,
)


def connect(settings: Settings, *, moving: bool = False) -> Database:
    """With `moving`, also open a SQLite state whose move to PostgreSQL was interrupted."""
    db = Database(settings)
    try:
        db.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if db.is_sqlite:
            _create_file(db, Path(str(db.url.database)))
        _bring_up_to_date(db, moving=moving)
    except OSError as error:
        raise Unusable(f"Cannot use the state in {db.folder}: {error.strerror}.") from None
    except StoreError as error:
        raise Unusable(f"Cannot open the database {db.name}: {error.orig}") from None
    return db


def _create_file(db: Database, path: Path) -> None:
    if path.exists() and path.stat().st_size:
        return
    from filelock import FileLock

    # When two connections switch a new file to WAL at once, SQLite fails one and does not wait.
    with FileLock(db.folder / UPGRADE_LOCK, mode=0o600):
        create_private(path)
        db.engine.connect().close()


def _bring_up_to_date(db: Database, *, moving: bool) -> None:
    with db.read() as tx:
        revision, moved = revision_of(tx), db.is_sqlite and stage_of_move(tx)
    if moved == "moved":
        raise UserError(
            f"The state in {db.folder} has been moved to PostgreSQL."
            " Name that database with `database` in the settings."
        )
    if moved and not moving:
        raise UserError(
            f"The move of the state in {db.folder} to PostgreSQL was interrupted."
            " Set `database` in the settings, and run `remediate move-state` again."
        )
    if revision == REVISION:
        return
    if int(revision) > int(REVISION):
        raise UserError(
            f"A newer Remediator wrote the database {db.name}. Upgrade Remediator on this machine."
        )
    from remediator.store.upgrade import upgrade  # It imports Alembic, which is slow.

    upgrade(db)
