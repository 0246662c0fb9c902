"""Fills the columns that revision 2 adds, a batch of runs at a time."""

from collections import defaultdict
from typing import Any

import sqlalchemy as sa

from remediator.store.migrations.from_0_1 import defaults, reconcile, workflows
from remediator.store.migrations.from_0_1.defaults import Json
from remediator.store.migrations.from_0_1.reconcile import Approval, Operation

BATCH = 500

_IN_SQL = [
    "UPDATE operations SET stopped_at = coalesce(settled_at, stopped_at),"
    " scope = coalesce((SELECT scope FROM runs WHERE runs.id = operations.run), host)",
    # 0.1 could retry over an unknown attempt. Such a one stays unsettled, and so keeps its lock.
    "UPDATE operations SET stopped_at = sent_at WHERE id IN (SELECT id FROM ("
    " SELECT id, row_number() OVER (PARTITION BY scope ORDER BY sent_at DESC, id DESC) AS age"
    " FROM operations WHERE stopped_at IS NULL) AS live WHERE age > 1)",
    "UPDATE incidents SET run = (SELECT id FROM runs WHERE runs.incident = incidents.id"
    " ORDER BY ended_at IS NULL DESC, started_at DESC LIMIT 1)",
    "UPDATE runs SET wake_at = 0 WHERE ended_at IS NULL"
    " OR id IN (SELECT run FROM operations WHERE settled_at IS NULL)"
    " OR id IN (SELECT run FROM undos WHERE due_at IS NOT NULL AND done_at IS NULL)"
    " OR id IN (SELECT run FROM incidents WHERE closed_at IS NULL)",
    "UPDATE runs SET in_command = false WHERE in_command AND ended_at IS NOT NULL",
    "UPDATE runs SET in_command = true WHERE ended_at IS NULL AND dry_run AND kind <> 'incident'",
]
_APPROVED_BY_0_1: Json = {"destinations": {}, "actions": {}}


def fill(tx: sa.Connection) -> None:
    tables = sa.MetaData()
    tables.reflect(tx, only=["runs", "operations", "approvals", "undos", "incidents", "audit"])
    attempts = tables.tables["operations"]
    for row in tx.execute(sa.select(attempts).where(attempts.c.settled_at.is_(None))).all():
        if row.result and row.result["status"] == "lost":
            tx.execute(sa.update(attempts).filter_by(id=row.id).values(stopped_at=row.sent_at))
    for statement in _IN_SQL:
        tx.execute(sa.text(statement))
    runs, after = tables.tables["runs"], ""
    page = sa.select(runs).order_by(runs.c.id).limit(BATCH)
    with workflows.reader(tx) as read:
        while rows := tx.execute(page.where(runs.c.id > after)).all():
            batch = _Batch(tx, tables, [row.id for row in rows])
            states = workflows.states(read, {row.id: row.epoch for row in rows})
            for row in rows:
                batch.convert(row, states[row.id])
            batch.write()
            after = rows[-1].id


class _Batch:
    def __init__(self, tx: sa.Connection, tables: sa.MetaData, ids: list[str]) -> None:
        self._tx, self._tables, self._ids = tx, tables.tables, ids
        self._changes: dict[tuple[str, ...], list[Json]] = defaultdict(list)
        self._operations, self._approvals = self._read("operations"), self._read("approvals")
        self._undos, self._records = self._read("undos"), self._read_records()

    def _read(self, name: str) -> dict[str, list[Any]]:
        table = self._tables[name]
        return self._by_run(sa.select(table).where(table.c.run.in_(self._ids)))

    def _read_records(self) -> dict[str, list[Any]]:
        audit = self._tables["audit"].c
        asked = [id for id in self._ids if id in self._approvals]
        # An expression, so that the index on `run` is used, and not the far wider one on `kind`.
        kinds = (audit.kind + "").in_(["plan.made", "approval.asked", "operation.sent"])
        query = sa.select(audit.run, audit.kind, audit.detail).where(audit.run.in_(asked), kinds)
        return self._by_run(query.order_by(audit.seq))

    def _by_run(self, query: sa.Executable) -> dict[str, list[Any]]:
        found = defaultdict(list)
        for row in self._tx.execute(query):
            found[row.run].append(row)
        return found

    def _change(self, table: str, key: str, **columns: Any) -> None:
        self._changes[table, *columns].append({"_key": key, **columns})

    def write(self) -> None:
        for (name, *_), rows in self._changes.items():
            [key] = self._tables[name].primary_key
            self._tx.execute(sa.update(key.table).where(key == sa.bindparam("_key")), rows)

    def convert(self, row: Any, states: list[Json]) -> None:
        approvals = self._approvals_of(row, states)
        run = reconcile.Run(row.spec, states, self._operations_of(row, approvals), approvals)
        if row.ended_at is None:
            state = reconcile.live_state(run)
            state["undo_pending"] |= any(undo.due_at for undo in self._undos[row.id])
        else:
            state = reconcile.ended_state(run, row.outcome, row.reason or "", row.blocked_by)
            may_go_on = row.wake_at is not None and row.outcome in ("blocked", "expired")
            if may_go_on and row.incident and not reconcile.knows_its_changes(run):
                # A new run would begin from this state, and could repeat a change.
                state |= {"outcome": "unknown", "blocked_by": None}
                self._change("incidents", row.incident, outcome="unknown")
        self._change("runs", row.id, state=state)
        for approval in approvals:
            if approval.rung:
                self._change("approvals", approval.id, rung=approval.rung)
        for operation in run.operations:
            if operation.approval:
                self._change("operations", operation.id, approval=operation.approval)
        if row.wake_at is not None or any(undo.done_at is None for undo in self._undos[row.id]):
            self._write_defaults_out(row, run)

    def _approvals_of(self, run: Any, states: list[Json]) -> list[Approval]:
        names, rungs, planning = [rung["name"] for rung in run.spec["rungs"]], {}, 0
        for _, kind, detail in self._records[run.id]:
            if kind == "plan.made" and detail.get("rung") in names[planning:]:
                planning = names.index(detail["rung"], planning)
            elif kind == "approval.asked":
                rungs[detail.get("approval")] = planning
        found = [
            Approval(row.id, row.turn, row.plan, row.state, row.asked_at, rungs.get(row.id, 0))
            for row in sorted(self._approvals[run.id], key=lambda row: (row.asked_at, row.turn))
        ]
        return [each._replace(rung=reconcile.rung_asked_for(states, each)) for each in found]

    def _operations_of(self, run: Any, approvals: list[Approval]) -> list[Operation]:
        sent = [detail for _, kind, detail in self._records[run.id] if kind == "operation.sent"]
        named, found = {detail.get("operation"): detail.get("approval") for detail in sent}, []
        for row in self._operations[run.id]:
            # The audit log may have been pruned before the run.
            same = (x.id for x in approvals if x.state == "approved" and x.plan == row.plan)
            operation = Operation._make(getattr(row, name) for name in Operation._fields)
            found.append(operation._replace(approval=named.get(row.id, next(same, None))))
        return sorted(found, key=lambda operation: operation.place)

    def _write_defaults_out(self, row: Any, run: reconcile.Run) -> None:
        spec = defaults.spec(row.spec)
        if row.kind == "timed_undo":
            spec["approved_as"] = [_APPROVED_BY_0_1] * len(run.steps(0))
        self._change("runs", row.id, spec=spec)
        for approval in run.approvals:
            self._change("approvals", approval.id, plan=defaults.plan(approval.plan))
        for operation in run.operations:
            self._change("operations", operation.id, plan=defaults.plan(operation.plan))
            if operation.result:
                self._change("operations", operation.id, result=defaults.result(operation.result))
        for undo in self._undos[row.id]:
            self._change("undos", undo.operation, calls=list(map(defaults.call, undo.calls)))
