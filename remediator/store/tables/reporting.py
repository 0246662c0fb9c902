"""How far the daemons have come with each report that they mail."""

from sqlalchemy import JSON, Column, Double, Table

from remediator.store.tables.columns import metadata, primary, required

mailed_reports = Table(
    "mailed_reports",
    metadata,
    # The report's name, schedule and zone. An edited schedule thus begins afresh.
    primary("id"),
    # The last time of the schedule that was taken up, or else when the schedule was first seen.
    required("due_at", Double),
    # Who has been sent the report of that time.
    required("sent_to", JSON),
    # None once everyone has. The daemon that is sending sets it ahead, so that no other sends too.
    Column("try_at", Double),
    Column("failing_since", Double),
)
