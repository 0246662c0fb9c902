"""The tables for paging."""


def upgrade() -> None:
    pass
