"""The tables for inventory."""


def upgrade() -> None:
    pass
