"""Takes the cost out of what nearly every test repeats and only a few are about."""

import gc
import os
from functools import cache

from sqlalchemy import create_engine

from remediator.lab.winrm.shells import WinRmService
from remediator.store import schema, upgrade
from remediator.store.database import revision_of

# A test's PowerShell runs most of its code once, so optimising that code never pays.
SHORT_LIVED_DOTNET = {
    "DOTNET_JITMinOpts": "1",
    "DOTNET_EnableWriteXorExecute": "0",
    "DOTNET_EnableDiagnostics": "0",
    "DOTNET_ThreadPool_UnfairSemaphoreSpinLimit": "0",
}
# These tests are about the very thing that the others skip.
MIGRATE_EVERY_TIME = ("store/", "releases/")
NEW_PROCESS_FOR_EVERY_SHELL = (
    "remote/",
    "watch/test_stream.py",
    "watch/test_handover.py",
    "wine/",
    "recordings/",
    "outside/",
    "operator_commands/test_doctor_deep.py",
    "runs/test_left_shells.py",
)


def choose_for(test):
    """`test` begins with the path of its file below `tests`."""
    upgrade.migrate = schema.migrate if test.startswith(MIGRATE_EVERY_TIME) else _migrate_by_copy
    WinRmService.reuses_processes = not test.startswith(NEW_PROCESS_FOR_EVERY_SHELL)


def tune_powershell():
    os.environ.update(SHORT_LIVED_DOTNET)


def collect_garbage_less_often():
    """What has been imported and collected so far lives as long as the process does."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)


def _migrate_by_copy(tx):
    """Gives an empty SQLite database what the real migrations gave the first one."""
    if tx.dialect.name == "sqlite" and revision_of(tx) == "0":
        for statement in _migrated():
            tx.exec_driver_sql(statement)
    else:
        schema.migrate(tx)


@cache
def _migrated():
    engine = create_engine("sqlite://")
    with engine.begin() as tx:
        schema.migrate(tx)
        # In the order of their making, by which SQLite chooses between equally good indexes.
        made = "SELECT sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*' ORDER BY rowid"
        rows = [x for x in tx.connection.iterdump() if x.startswith("INSERT INTO")]
        statements = [*tx.exec_driver_sql(made).scalars(), *rows]
    engine.dispose()
    return statements
