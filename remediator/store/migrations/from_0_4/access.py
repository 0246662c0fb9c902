"""The tables for access."""


def upgrade() -> None:
    pass
