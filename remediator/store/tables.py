"""Every table, portable between SQLite and PostgreSQL. Times are seconds since the epoch."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData()

# SQLite numbers rows by itself only for a plain INTEGER key.
_SERIAL = BigInteger().with_variant(Integer(), "sqlite")


def _key(name: str, kind: Any = Text) -> Column[Any]:
    return Column(name, kind, primary_key=True)


def _need(name: str, kind: Any = Text, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _unit(**options: Any) -> Column[Any]:
    """A cluster, or a node that is in none. The column keeps the name that 0.1 stored."""
    return _need("scope", key="unit", **options)


def _where(condition: str) -> dict[str, Any]:
    return {"sqlite_where": text(condition), "postgresql_where": text(condition)}


audit = Table(
    "audit",
    metadata,
    Column("seq", _SERIAL, primary_key=True, autoincrement=False),
    _need("version", Integer),
    _need("at", index=True),
    _need("kind", index=True),
    _need("actor", index=True),
    Column("node", Text, index=True),
    Column("incident", Text, index=True),
    Column("run", Text, index=True),
    _need("summary"),
    _need("detail", JSON),
    _need("previous", unique=True),
    _need("key"),
    _need("hash"),
    _need("signature"),
)

# How far the audit log has been sent to each syslog receiver.
forwarded = Table(
    "forwarded",
    metadata,
    _key("receiver"),
    _need("seq", BigInteger),
    # Put off by whichever daemon is sending, so that no other does meanwhile.
    _need("due_at", Double),
    Column("failing_since", Double),
    _need("reported", Boolean, default=False),
)

events = Table(
    "events",
    metadata,
    _key("seq", _SERIAL),
    # Equal for an event and its replicated copies, but also for identical events.
    _need("digest"),
    _need("held_by"),
    # counted; copy, of one that another node's log also holds; or late, too old to act on.
    _need("standing"),
    _need("node"),
    _need("log"),
    _need("source"),
    _need("id", Integer),
    _need("time", Double, index=True),
    _need("level"),
    _need("computer"),
    _need("params", JSON),
    _need("message"),
    Column("raw_time", Double),
    Column("record", BigInteger),
    Index("one_row_a_record", "digest", "held_by", "record", unique=True),
)

bookmarks = Table("bookmarks", metadata, _key("node"), _key("log"), _need("bookmark", JSON))

samples = Table(
    "samples",
    metadata,
    _key("seq", _SERIAL),
    _need("target"),
    _need("node"),
    _need("probe"),
    _need("time", Double, index=True),
    Column("value", Double),
    _need("detail"),
    Index("samples_of_target", "target", "time"),
)

nodes = Table(
    "nodes",
    metadata,
    _key("name"),
    _need("up", Boolean),
    Column("last_heard", Double),
    _need("trouble"),
    _need("unreadable", JSON),
    _need("computer"),
    _need("skew", Double),
)

incidents = Table(
    "incidents",
    metadata,
    _key("id"),
    _need("playbook"),
    _need("target"),
    _need("key"),
    _need("node"),
    _need("scheduled", Boolean),
    _need("evidence", JSON),
    _need("matched_at", Double),
    _need("opened_at", Double, index=True),
    Column("closed_at", Double),
    # Its latest run, and how that ended.
    Column("run", Text),
    Column("outcome", Text),
    _need("changed", Boolean, default=False),
    Index("incidents_alike", "playbook", "target", "key", "opened_at"),
    Index(
        "one_open_incident", "playbook", "target", "key", unique=True, **_where("closed_at IS NULL")
    ),
)

# The `per` keys that came past `guards.open_keys`, and the one incident that stands for them.
folded = Table(
    "folded",
    metadata,
    _key("playbook"),
    _key("target"),
    _key("key"),
    _need("incident", index=True),
    _need("matched_at", Double),
)

runs = Table(
    "runs",
    metadata,
    _key("id"),
    _need("kind"),
    Column("incident", Text, index=True),
    _need("playbook"),
    _need("target"),
    _need("node"),
    _unit(),
    _need("actor"),
    _need("dry_run", Boolean),
    _need("spec", JSON),
    _need("started_at", Double, index=True),
    _need("state", JSON, default={}),
    # When the engine next looks at it. None: it has ended, and left nothing to follow up.
    Column("wake_at", Double),
    Column("waiting_for", Text),
    # Since when it has been waiting for another run's lock.
    Column("queued_at", Double),
    # How often in a row the engine has failed to advance it.
    _need("failures", Integer, default=0),
    # The controller that advances it. Each takeover raises the epoch, which every write checks.
    Column("executor", Text),
    _need("epoch", Integer, default=0),
    _need("in_command", Boolean, default=False),
    Column("cancelled_by", Text),
    Column("ended_at", Double),
    Column("outcome", Text),
    Column("reason", Text),
    Column("blocked_by", Text),
    Index("live_runs", "started_at", **_where("ended_at IS NULL")),
    Index("active_runs", "wake_at", **_where("wake_at IS NOT NULL")),
    Index("queued_runs", "queued_at", **_where("queued_at IS NOT NULL")),
)

calls = Table(
    "calls",
    metadata,
    _key("id"),
    _need("run"),
    _need("epoch", Integer),
    _need("kind"),
    _need("due_at", Double, index=True),
    _need("request", JSON),
    Index("one_call_of_a_kind", "run", "kind", unique=True),
)

approvals = Table(
    "approvals",
    metadata,
    _key("id"),
    _need("run"),
    _need("turn", Integer, key="transition"),
    _need("rung", Integer, default=0),
    Column("incident", Text),
    _need("playbook"),
    _need("node"),
    _need("plan", JSON),
    Column("undo_after", Double),
    _need("quorum", Integer),
    _need("asked_at", Double),
    _need("expires_at", Double),
    _need("state", index=True),
    Column("decided_at", Double),
    # None once the reminder is out, or where nobody was sent the request.
    Column("remind_at", Double),
    Index("one_approval_a_turn", "run", "transition", unique=True),
)

votes = Table(
    "votes",
    metadata,
    _key("approval"),
    _key("approver"),
    _need("choice"),
    _need("via"),
    _need("at", Double),
)

# Clicks and reactions that were dealt with. A chat service may deliver one again.
heard = Table("heard", metadata, _key("approval"), _key("event"))

# An approver's link to an approval works once.
used_links = Table("used_links", metadata, _key("approval"), _key("approver"), _need("at", Double))

# Sign-in links, sessions of the console and API tokens, each by the hash of its secret.
tickets = Table(
    "tickets",
    metadata,
    _key("hash"),
    _need("kind"),
    _need("name"),
    _need("detail", JSON),
    _need("made_at", Double),
    Column("expires_at", Double),
)

operations = Table(
    "operations",
    metadata,
    _key("id"),
    _need("run", index=True),
    _need("rung", Integer),
    _need("step", Integer),
    _unit(),
    _need("action"),
    _need("host"),
    _need("plan", JSON),
    Column("undo_after", Double),
    Column("approval", Text),
    # The budget that it spends, if any. One that turns out not to have run gives it back.
    Column("account", Text, key="budget_key"),
    _need("sent_at", Double),
    _need("expires_at", Double),
    _need("receipt", Boolean, default=True),
    Column("result", JSON(none_as_null=True)),
    # From then on it is known not to be at work on the node. Its result may still be unknown.
    Column("stopped_at", Double),
    Column("settled_at", Double),
    Index("one_live_attempt", "run", "rung", "step", unique=True, **_where("stopped_at IS NULL")),
    Index("one_change_at_a_time", "unit", unique=True, **_where("stopped_at IS NULL")),
    Index("operations_of_scope", "unit", "sent_at"),
    Index("operations_of_account", "budget_key", "sent_at"),
    Index("unsettled_operations", "run", **_where("settled_at IS NULL")),
)

# Rule 6: a row for each cluster or node that is being changed.
locks = Table("locks", metadata, _unit(primary_key=True), _need("run"), _need("since", Double))

undos = Table(
    "undos",
    metadata,
    _key("operation"),
    _need("run", index=True),
    _need("calls", JSON),
    _need("changed_at", Double),
    # None: it is put back only if a person asks.
    Column("due_at", Double, index=True),
    _need("failures", Integer, default=0),
    Column("held_by", Text),
    Column("undo_run", Text),
    Column("done_at", Double),
)

pauses = Table(
    "pauses",
    metadata,
    _key("seq", _SERIAL),
    # The breaker is a pause that the daemon sets, and that binds only automatic changes.
    _need("breaker", Boolean, default=False),
    Column("node", Text),
    Column("playbook", Text),
    _need("actor"),
    _need("reason"),
    _need("since", Double),
    Column("until", Double),
)

controllers = Table(
    "controllers",
    metadata,
    _key("id"),
    _need("daemon", Boolean),
    _need("started_at", Double),
    _need("last_beat", Double),
)

# Who watches each cluster or lone node. The epoch rises each time that changes.
leases = Table(
    "leases",
    metadata,
    _unit(primary_key=True),
    _need("controller"),
    _need("epoch", Integer, default=0),
)

notices = Table(
    "notices",
    metadata,
    _key("seq", _SERIAL),
    _need("at", Double),
    _need("notice", JSON),
    _need("routed", Boolean, default=False, index=True),
)

deliveries = Table(
    "deliveries",
    metadata,
    _key("notice", BigInteger),
    _key("route"),
    _need("attempts", Integer, default=0),
    # None once it is sent or given up. Set again when a sent message is to be edited.
    Column("due_at", Double, index=True),
    # Until then, one controller is sending it, and no other sends anything on its route.
    Column("claimed_until", Double),
    _need("posted_at", Double),
    # It waits for a digest.
    _need("held", Boolean, default=False),
    Column("thread", Text, index=True),
    Column("approval", Text, index=True),
    Column("sent_at", Double),
    # The chat service's id of the message.
    Column("message", Text),
    Index("deliveries_of_route", "route", "posted_at"),
)
