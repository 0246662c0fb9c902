"""The tables for escalation."""


def upgrade() -> None:
    pass
