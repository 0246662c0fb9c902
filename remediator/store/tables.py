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
    LargeBinary,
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


def _required(name: str, kind: Any = Text, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _unit(**options: Any) -> Column[Any]:
    """A cluster, or a node that is in none. The stored column is `scope`, as in version 0.1."""
    return _required("scope", key="unit", **options)


def _where(condition: str) -> dict[str, Any]:
    return {"sqlite_where": text(condition), "postgresql_where": text(condition)}


audit = Table(
    "audit",
    metadata,
    Column("seq", _SERIAL, primary_key=True, autoincrement=False),
    _required("version", Integer),
    _required("at", index=True),
    _required("kind", index=True),
    _required("actor", index=True),
    Column("node", Text, index=True),
    Column("incident", Text, index=True),
    Column("run", Text, index=True),
    _required("summary"),
    _required("detail", JSON),
    _required("previous", unique=True),
    _required("key"),
    _required("hash"),
    _required("signature"),
)

# How far the audit log has been sent to each syslog receiver.
forwarded = Table(
    "forwarded",
    metadata,
    _key("receiver"),
    _required("seq", BigInteger),
    # The daemon that is sending sets this ahead, so that no other daemon sends at the same time.
    _required("due_at", Double),
    Column("failing_since", Double),
    _required("reported", Boolean, default=False),
)

events = Table(
    "events",
    metadata,
    _key("seq", _SERIAL),
    # Equal for an event and its replicated copies, but also for identical events.
    _required("digest"),
    _required("held_by"),
    # `counted`, `copy` (of an event in another node's log) or `late` (too old to act on).
    _required("standing"),
    _required("node"),
    _required("log"),
    _required("source"),
    _required("id", Integer),
    _required("time", Double, index=True),
    _required("level"),
    _required("computer"),
    _required("params", JSON),
    _required("message"),
    Column("raw_time", Double),
    Column("record", BigInteger),
    Column("data", JSON(none_as_null=True)),
    Index("one_row_a_record", "digest", "held_by", "record", unique=True),
)

bookmarks = Table("bookmarks", metadata, _key("node"), _key("log"), _required("bookmark", JSON))

samples = Table(
    "samples",
    metadata,
    _key("seq", _SERIAL),
    _required("target"),
    _required("node"),
    _required("probe"),
    _required("time", Double, index=True),
    Column("value", Double),
    _required("detail"),
    Index("samples_of_target", "target", "time"),
)

nodes = Table(
    "nodes",
    metadata,
    _key("name"),
    _required("up", Boolean),
    Column("last_heard", Double),
    _required("trouble"),
    _required("unreadable", JSON),
    _required("computer"),
    _required("skew", Double),
    _required("tried", Boolean, default=True),
)

# Kept by target and not by node, because a cluster's probe moves with the cluster.
unreadable_probes = Table(
    "unreadable_probes",
    metadata,
    _key("target"),
    _key("probe"),
    _required("node"),
    _required("playbooks", JSON),
    _required("trouble"),
    _required("since", Double),
    _required("failed_at", Double),
)

shells = Table(
    "shells",
    metadata,
    _key("id"),
    _required("node", index=True),
    Column("controller", Text),
    _required("for_changes", Boolean),
    _required("idle_timeout", Double),
    Column("expires_at", Double),
)

incidents = Table(
    "incidents",
    metadata,
    _key("id"),
    _required("playbook"),
    _required("target"),
    _required("key"),
    _required("node"),
    _required("scheduled", Boolean),
    _required("evidence", JSON),
    _required("matched_at", Double),
    _required("opened_at", Double, index=True),
    Column("closed_at", Double),
    # Its latest run, and how that ended.
    Column("run", Text),
    Column("outcome", Text),
    _required("changed", Boolean, default=False),
    Index("incidents_alike", "playbook", "target", "key", "opened_at"),
    Index(
        "one_open_incident", "playbook", "target", "key", unique=True, **_where("closed_at IS NULL")
    ),
)

# The `per` keys beyond `guards.open_keys`, and the shared incident that each was folded into.
folded = Table(
    "folded",
    metadata,
    _key("playbook"),
    _key("target"),
    _key("key"),
    _required("incident", index=True),
    _required("matched_at", Double),
)

runs = Table(
    "runs",
    metadata,
    _key("id"),
    _required("kind"),
    Column("incident", Text, index=True),
    _required("playbook"),
    _required("target"),
    _required("node"),
    _unit(),
    _required("actor"),
    _required("dry_run", Boolean),
    _required("spec", JSON),
    _required("started_at", Double, index=True),
    _required("state", JSON, default={}),
    # When the engine next looks at the run. None once it has ended, with nothing to follow up.
    Column("wake_at", Double),
    Column("waiting_for", Text),
    # Since when it has been waiting for another run's lock.
    Column("queued_at", Double),
    # How often in a row the engine has failed to advance it.
    _required("failures", Integer, default=0),
    # The controller that advances it. Each takeover raises the epoch, which every write checks.
    Column("executor", Text),
    _required("epoch", Integer, default=0),
    _required("in_command", Boolean, default=False),
    Column("cancelled_by", Text),
    Column("ended_at", Double),
    Column("outcome", Text),
    Column("reason", Text),
    Column("blocked_by", Text),
    # The unit whose lock it is waiting for.
    Column("queued_for", Text),
    # For a cleanup, the run that owed it. For a run of a rollout, the rollout.
    Column("parent", Text, index=True),
    # In words, the cleanup that it has ended without. It keeps its lock until that is done.
    Column("owed", Text),
    Index("live_runs", "started_at", **_where("ended_at IS NULL")),
    Index("active_runs", "wake_at", **_where("wake_at IS NOT NULL")),
    Index("queued_runs", "queued_at", **_where("queued_at IS NOT NULL")),
)

calls = Table(
    "calls",
    metadata,
    _key("id"),
    _required("run"),
    _required("epoch", Integer),
    _required("kind"),
    _required("due_at", Double, index=True),
    _required("request", JSON),
    Index("one_call_of_a_kind", "run", "kind", unique=True),
)

approvals = Table(
    "approvals",
    metadata,
    _key("id"),
    _required("run"),
    _required("turn", Integer, key="transition"),
    _required("rung", Integer, default=0),
    Column("incident", Text),
    _required("playbook"),
    _required("node"),
    _required("plan", JSON),
    Column("undo_after", Double),
    _required("quorum", Integer),
    _required("asked_at", Double),
    _required("expires_at", Double),
    _required("state", index=True),
    Column("decided_at", Double),
    # None once the reminder has been sent, or if the request was sent to nobody.
    Column("remind_at", Double),
    Index("one_approval_a_turn", "run", "transition", unique=True),
)

votes = Table(
    "votes",
    metadata,
    _key("approval"),
    _key("approver"),
    _required("choice"),
    _required("via"),
    _required("at", Double),
)

# Clicks and reactions that were already handled. A chat service may deliver one twice.
heard = Table("heard", metadata, _key("approval"), _key("event"))

# Links that were used. An approver's link to an approval works only once.
used_links = Table(
    "used_links", metadata, _key("approval"), _key("approver"), _required("at", Double)
)

# Sign-in links, sessions of the console and API tokens, each by the hash of its secret.
tickets = Table(
    "tickets",
    metadata,
    _key("hash"),
    _required("kind"),
    _required("name"),
    _required("detail", JSON),
    _required("made_at", Double),
    Column("expires_at", Double),
)

operations = Table(
    "operations",
    metadata,
    _key("id"),
    _required("run", index=True),
    _required("rung", Integer),
    _required("step", Integer),
    _unit(),
    _required("action"),
    _required("host"),
    _required("plan", JSON),
    Column("undo_after", Double),
    Column("approval", Text),
    # The budget that the operation counts against, if any. Cleared if it turns out not to have run.
    Column("account", Text, key="budget_key"),
    _required("sent_at", Double),
    # The only controller in whose shells it can run. None if it was sent before version 0.3.
    Column("sent_by", Text),
    _required("expires_at", Double),
    _required("receipt", Boolean, default=True),
    Column("result", JSON(none_as_null=True)),
    # When the operation was known to be no longer running. Its result may still be unknown.
    Column("stopped_at", Double),
    Column("settled_at", Double),
    # The operation that this one puts back, if it is a rollback.
    Column("undoes", Text),
    # When its run stopped part way and left this change in place. Cleared once that is dealt with.
    Column("left_at", Double),
    Index("left_operations", "run", **_where("left_at IS NOT NULL")),
    Index("one_live_attempt", "run", "rung", "step", unique=True, **_where("stopped_at IS NULL")),
    Index("one_change_at_a_time", "unit", unique=True, **_where("stopped_at IS NULL")),
    Index("operations_of_scope", "unit", "sent_at"),
    Index("operations_of_account", "budget_key", "sent_at"),
    Index("unsettled_operations", "run", **_where("settled_at IS NULL")),
)

# One row for each cluster or node that is being changed, so that one run changes it at a time.
locks = Table(
    "locks",
    metadata,
    _unit(primary_key=True),
    _required("run"),
    _required("since", Double),
    # The other units whose locks the run may need while it holds this one.
    Column("may_need", JSON(none_as_null=True)),
)

undos = Table(
    "undos",
    metadata,
    _key("operation"),
    _required("run", index=True),
    _required("calls", JSON),
    _required("changed_at", Double),
    # None if the change is undone only on request.
    Column("due_at", Double, index=True),
    _required("failures", Integer, default=0),
    Column("held_by", Text),
    Column("undo_run", Text),
    Column("done_at", Double),
)

pauses = Table(
    "pauses",
    metadata,
    _key("seq", _SERIAL),
    # The breaker is a pause that the daemon sets, and that stops only automatic changes.
    _required("breaker", Boolean, default=False),
    Column("node", Text),
    Column("playbook", Text),
    _required("actor"),
    _required("reason"),
    _required("since", Double),
    Column("until", Double),
)

controllers = Table(
    "controllers",
    metadata,
    _key("id"),
    _required("daemon", Boolean),
    _required("started_at", Double),
    _required("last_beat", Double),
)

# Which daemon watches each unit. The epoch rises each time the daemon changes.
leases = Table(
    "leases",
    metadata,
    _unit(primary_key=True),
    _required("controller"),
    _required("epoch", Integer, default=0),
)

notices = Table(
    "notices",
    metadata,
    _key("seq", _SERIAL),
    _required("at", Double),
    _required("notice", JSON),
    _required("routed", Boolean, default=False, index=True),
)

deliveries = Table(
    "deliveries",
    metadata,
    _key("notice", BigInteger),
    _key("route"),
    _required("attempts", Integer, default=0),
    # None once it is sent or given up. Set again when a sent message is to be edited.
    Column("due_at", Double, index=True),
    # Until then, one controller is sending it, and no other sends anything on its route.
    Column("claimed_until", Double),
    _required("posted_at", Double),
    # Whether the notice is held back for a digest.
    _required("held", Boolean, default=False),
    Column("thread", Text, index=True),
    Column("approval", Text, index=True),
    Column("sent_at", Double),
    # The chat service's id of the message.
    Column("message", Text),
    Index("deliveries_of_route", "route", "posted_at"),
)

# In both tables, `step` is the id of an operation, or of an attempt at a `read_only` step.
step_logs = Table(
    "step_logs",
    metadata,
    _key("seq", _SERIAL),
    _required("run"),
    _required("step"),
    _required("number", Integer),
    _required("at", Double),
    _required("stream"),
    _required("text"),
    Index("log_of_run", "run", "seq"),
    Index("one_row_a_line", "step", "number", unique=True),
    # Someone who follows a log asks for what is above the last `seq`, even if that row is gone.
    sqlite_autoincrement=True,
)

artifacts = Table(
    "artifacts",
    metadata,
    _key("seq", _SERIAL),
    _required("run", index=True),
    _required("step"),
    _required("node"),
    _required("path"),
    _required("size", BigInteger),
    _required("size_on_node", BigInteger),
    _required("sha256"),
    _required("collected_at", Double, index=True),
    _required("content", LargeBinary),
    Index("one_copy_a_step", "step", "path", unique=True),
)
