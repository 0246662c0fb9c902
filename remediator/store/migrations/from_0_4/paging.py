"""The pages and tickets that follow an incident."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.add_column("notices", sa.Column("ends", sa.Text()))
    op.create_index("ix_notices_ends", "notices", ["ends"])
    op.create_table(
        "tracked",
        sa.Column("subject", sa.Text(), primary_key=True),
        sa.Column("route", sa.Text(), primary_key=True),
        sa.Column("node", sa.Text()),
        sa.Column("notice", sa.BigInteger(), nullable=False),
        sa.Column("closed_at", sa.Double()),
        sa.Column("wants_close", sa.Boolean(), nullable=False),
        sa.Column("noted", sa.BigInteger()),
        sa.Column("ticket", sa.Text()),
        sa.Column("number", sa.Text()),
        sa.Column("link", sa.Text()),
    )
    op.create_index("ix_tracked_closed_at", "tracked", ["closed_at"])
