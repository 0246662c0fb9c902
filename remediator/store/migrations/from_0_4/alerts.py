"""The tables for alerts."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    texts = ("identity", "source", "id", "name", "sender", "resolved_because", "miss", "why")
    times = ("started_at", "latest_start", "resolved_at", "resolution_heard")
    op.create_table(
        "alerts",
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in texts),
        sa.Column("labels", sa.JSON(), nullable=False),
        sa.Column("annotations", sa.JSON(), nullable=False),
        sa.Column("groups", sa.JSON()),
        *(sa.Column(name, sa.Double()) for name in times),
        sa.Column("first_heard", sa.Double(), nullable=False),
        sa.Column("last_heard", sa.Double(), nullable=False),
        sa.Column("deliveries", sa.Integer(), nullable=False),
        sa.Column("node", sa.Text()),
    )
    op.create_index("ix_alerts_identity", "alerts", ["identity"])
    op.create_index("ix_alerts_last_heard", "alerts", ["last_heard"])
    op.create_table(
        "alert_matches",
        sa.Column("alert", sa.BigInteger(), primary_key=True),
        sa.Column("playbook", sa.Text(), primary_key=True),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("target", "key", "node")),
        sa.Column("stale_at", sa.Double(), nullable=False),
        sa.Column("incident", sa.Text()),
    )
    op.create_index("ix_alert_matches_stale_at", "alert_matches", ["stale_at"])
    op.create_index("ix_alert_matches_incident", "alert_matches", ["incident"])
