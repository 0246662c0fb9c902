"""The columns and tables for escalation, and for reports that are mailed."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("approvals", sa.Column("escalated", sa.JSON()))
    op.create_table(
        "mailed_reports",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("due_at", sa.Double(), nullable=False),
        sa.Column("sent_to", sa.JSON(), nullable=False),
        sa.Column("try_at", sa.Double()),
        sa.Column("failing_since", sa.Double()),
    )
