"""The columns and tables for escalation, and for reports that are mailed."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("approvals", sa.Column("escalated", sa.JSON()))
