"""Runs the migrations, which create or upgrade the tables."""

from pathlib import Path

from alembic import command, config

from remediator.store.database import REVISION, Tx

MIGRATIONS = Path(__file__).with_name("migrations")


def migrate(tx: Tx, revision: str = REVISION) -> None:
    alembic = config.Config(attributes={"connection": tx})
    alembic.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(alembic, revision)
