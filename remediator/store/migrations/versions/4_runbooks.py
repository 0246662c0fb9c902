"""Cleanups, steps on other nodes, rollouts, the logs of steps, and artifacts."""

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


def _add_logs_and_artifacts() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "step_logs",
        sa.Column("seq", serial, primary_key=True),
        sa.Column("run", sa.Text(), nullable=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("stream", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("log_of_run", "step_logs", ["run", "seq"])
    op.create_index("one_row_a_line", "step_logs", ["step", "number"], unique=True)
    op.create_table(
        "artifacts",
        sa.Column("seq", serial, primary_key=True),
        sa.Column("run", sa.Text(), nullable=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.Column("size_on_node", sa.BigInteger(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("collected_at", sa.Double(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
    op.create_index("ix_artifacts_run", "artifacts", ["run"])
    op.create_index("ix_artifacts_collected_at", "artifacts", ["collected_at"])
    op.create_index("one_copy_a_step", "artifacts", ["step", "path"], unique=True)


def upgrade() -> None:
    op.execute("DELETE FROM controllers")
    op.execute("DELETE FROM leases")
    if op.get_bind().dialect.name == "postgresql":
        _shut_out_older_versions()
    _add_logs_and_artifacts()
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
