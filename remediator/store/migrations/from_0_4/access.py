"""The keys of requests that start runs."""

import sqlalchemy as sa
from alembic import op


def upgrade() -> None:
    op.create_table(
        "request_keys",
        sa.Column("caller", sa.Text(), primary_key=True),
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("run", sa.Text(), nullable=False),
    )
    op.create_index("ix_request_keys_run", "request_keys", ["run"])
