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
    # The topic whose trouble the notice says is over.
    Column("ends", Text, index=True),
)

deliveries = Table(
    "deliveries",
    metadata,
    primary("notice", BigInteger),
    primary("route"),
    required("attempts", Integer, default=0),
    # None once it is sent or given up. Set again when a sent message is to be edited.
    Column("due_at", Double, index=True),
    # Until then, nothing else is sent on its route: a controller is sending it, or the service has
    # asked us to wait.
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

# What a pager, a ticket system or a webhook has been told of, and must be told the end of.
tracked = Table(
    "tracked",
    metadata,
    # The id of an incident or a run, or a notice's topic.
    primary("subject"),
    primary("route"),
    Column("node", Text),
    # The latest notice that raised it.
    required("notice", BigInteger),
    # When the service was told of its end.
    Column("closed_at", Double, index=True),
    # Whether it is owed the incident's close even while the incident still needs a person.
    required("wants_close", Boolean, default=False),
    # The rest is only for tickets. `noted` is the last audit record that is on the ticket.
    Column("noted", BigInteger),
    Column("ticket", Text),
    Column("number", Text),
    Column("link", Text),
)
