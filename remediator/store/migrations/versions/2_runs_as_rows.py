"""A run's state moves into its row."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from remediator.store.migrations.from_0_1.fill import fill

revision = "2"
down_revision = "1"


def _where(condition: str) -> dict[str, Any]:
    return {"sqlite_where": sa.text(condition), "postgresql_where": sa.text(condition)}


def _shut_out_0_1() -> None:
    """A controller of 0.1 that was cut off may come back. It can advance no run, since `stint` is
    gone, but with a heartbeat it would be given a share of the fleet."""
    op.execute(
        "CREATE FUNCTION refuse_version_0_1() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN"
        " IF current_setting('remediator.revision', true) IS NULL THEN"
        " RAISE 'A newer Remediator has upgraded this database. Upgrade this controller.';"
        " END IF; RETURN NEW; END $$"
    )
    for table in ("controllers", "leases"):
        op.execute(
            f"CREATE TRIGGER refuse_version_0_1 BEFORE INSERT ON {table}"
            " FOR EACH ROW EXECUTE FUNCTION refuse_version_0_1()"
        )


def upgrade() -> None:
    op.execute("DELETE FROM controllers")
    op.execute("DELETE FROM leases")
    if op.get_bind().dialect.name == "postgresql":
        _shut_out_0_1()
    op.execute("ALTER TABLE runs RENAME COLUMN stint TO epoch")
    op.add_column("runs", sa.Column("state", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("runs", sa.Column("wake_at", sa.Double()))
    op.add_column("runs", sa.Column("waiting_for", sa.Text()))
    op.add_column("runs", sa.Column("queued_at", sa.Double()))
    op.add_column("runs", sa.Column("failures", sa.Integer(), nullable=False, server_default="0"))
    op.create_index("active_runs", "runs", ["wake_at"], **_where("wake_at IS NOT NULL"))
    op.create_index("queued_runs", "runs", ["queued_at"], **_where("queued_at IS NOT NULL"))
    op.add_column("incidents", sa.Column("run", sa.Text()))
    op.add_column("approvals", sa.Column("rung", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("leases", sa.Column("epoch", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("operations", sa.Column("scope", sa.Text(), nullable=False, server_default=""))
    op.add_column("operations", sa.Column("approval", sa.Text()))
    op.add_column("operations", sa.Column("stopped_at", sa.Double()))
    fill(op.get_bind())
    live = _where("stopped_at IS NULL")
    op.create_index("one_live_attempt", "operations", ["run", "rung", "step"], unique=True, **live)
    op.create_index("one_change_at_a_time", "operations", ["scope"], unique=True, **live)
    op.create_index("operations_of_scope", "operations", ["scope", "sent_at"])
    op.create_table(
        "calls",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("run", sa.Text(), nullable=False),
        sa.Column("epoch", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("due_at", sa.Double(), nullable=False, index=True),
        sa.Column("request", sa.JSON(), nullable=False),
    )
    op.create_index("one_call_of_a_kind", "calls", ["run", "kind"], unique=True)
    op.create_table(
        "folded",
        sa.Column("playbook", sa.Text(), primary_key=True),
        sa.Column("target", sa.Text(), primary_key=True),
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("incident", sa.Text(), nullable=False, index=True),
        sa.Column("matched_at", sa.Double(), nullable=False),
    )
