"""The tables for alerts."""


def upgrade() -> None:
    pass
