"""Alerts, runs that the API starts, pages, tickets and escalations."""

from alembic import op

from remediator.store.migrations.from_0_4 import access, alerts, escalation, paging

revision = "5"
down_revision = "4"


def _shut_out_older_versions() -> None:
    op.execute(
        "CREATE OR REPLACE FUNCTION refuse_older_versions() RETURNS trigger LANGUAGE plpgsql AS $$"
        " BEGIN IF coalesce(current_setting('remediator.revision', true), '0')::int < 5 THEN"
        " RAISE 'A newer Remediator has upgraded this database. Upgrade this controller.';"
        " END IF; RETURN NEW; END $$"
    )


def upgrade() -> None:
    op.execute("DELETE FROM controllers")
    op.execute("DELETE FROM leases")
    if op.get_bind().dialect.name == "postgresql":
        _shut_out_older_versions()
    access.upgrade()
    alerts.upgrade()
    escalation.upgrade()
    paging.upgrade()
