"""Cleanups, steps on other nodes, and rollouts."""

import sqlalchemy as sa
from alembic import op

revision = "4"
down_revision = "3"


def _shut_out_older_versions() -> None:
    op.execute(
        "CREATE OR REPLACE FUNCTION refuse_older_versions() RETURNS trigger LANGUAGE plpgsql AS $$"
        " BEGIN IF coalesce(current_setting('remediator.revision', true), '0')::int < 4 THEN"
        " RAISE 'A newer Remediator has upgraded this database. Upgrade this controller.';"
        " END IF; RETURN NEW; END $$"
    )


def upgrade() -> None:
    op.execute("DELETE FROM controllers")
    op.execute("DELETE FROM leases")
    if op.get_bind().dialect.name == "postgresql":
        _shut_out_older_versions()
    for name in ("queued_for", "parent", "owed"):
        op.add_column("runs", sa.Column(name, sa.Text()))
    op.execute("UPDATE runs SET queued_for = scope WHERE queued_at IS NOT NULL")
    op.create_index("ix_runs_parent", "runs", ["parent"])
    op.add_column("operations", sa.Column("undoes", sa.Text()))
    op.add_column("operations", sa.Column("left_at", sa.Double()))
    left = sa.text("left_at IS NOT NULL")
    op.create_index(
        "left_operations", "operations", ["run"], sqlite_where=left, postgresql_where=left
    )
    op.add_column("locks", sa.Column("may_need", sa.JSON()))
    op.add_column("events", sa.Column("data", sa.JSON()))
