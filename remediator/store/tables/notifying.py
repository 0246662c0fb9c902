"""Notices, and where they have been sent."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, Table, Text

from remediator.store.tables.columns import SERIAL, metadata, primary, required

notices = Table(
    "notices",
    metadata,
    primary("seq", SERIAL),
    required("at", Double),
    required("notice", JSON),
    required("routed", Boolean, default=False, index=True),
)

deliveries = Table(
    "deliveries",
    metadata,
    primary("notice", BigInteger),
    primary("route"),
    required("attempts", Integer, default=0),
    # None once it is sent or given up. Set again when a sent message is to be edited.
    Column("due_at", Double, index=True),
    # Until then, one controller is sending it, and no other sends anything on its route.
    Column("claimed_until", Double),
    required("posted_at", Double),
    # Whether the notice is held back for a digest.
    required("held", Boolean, default=False),
    Column("thread", Text, index=True),
    Column("approval", Text, index=True),
    Column("sent_at", Double),
    # The chat service's id of the message.
    Column("message", Text),
    Index("deliveries_of_route", "route", "posted_at"),
)
