"""Upgrades an older state in a single transaction, after backing it up."""

import logging
import shutil
from contextlib import ExitStack
from datetime import UTC, datetime
from secrets import token_hex

from filelock import FileLock

from remediator.store import backups, snapshot
from remediator.store.database import REVISION, UPGRADE_LOCK, Database, revision_of
from remediator.store.exclusive_use import exclusive_use
from remediator.store.schema import migrate

log = logging.getLogger(__name__)


def upgrade(db: Database) -> None:
    name = f"before_upgrade_{datetime.now(UTC):%Y%m%d_%H%M%S}_{token_hex(2)}"
    with ExitStack() as stack:
        if db.is_sqlite:
            # A second process waits here for as long as it takes, whereas SQLite would time out.
            stack.enter_context(FileLock(db.folder / UPGRADE_LOCK, mode=0o600))
        with db.write() as tx:
            revision = revision_of(tx)
            if revision in ("0", REVISION):
                migrate(tx)
                return
            with exclusive_use(db, tx, "upgraded"), ExitStack() as on_failure:
                if db.is_sqlite:
                    for leftover in db.folder.glob(f"{backups.UNFINISHED}*"):
                        shutil.rmtree(leftover)
                    backups.back_up(db, db.folder / name)
                    on_failure.callback(shutil.rmtree, db.folder / name, ignore_errors=True)
                    migrate(tx)
                else:
                    tx.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '5min'")
                    snapshot.take(tx, name, revision)
                    migrate(tx)
                    snapshot.retire_workflows(tx, name)
                on_failure.pop_all()
        where = db.folder / name if db.is_sqlite else f"the schema {name} of the same database"
        log.warning("The state has been upgraded. A backup from before that is in %s", where)
        for path in db.folder.glob("workflows.sqlite*") if db.is_sqlite else ():
            path.unlink()
