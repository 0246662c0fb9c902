"""Where a rollout stands on each of its nodes."""

from typing import NamedTuple

from sqlalchemy import bindparam, select

from remediator.ladder.spec import Spec
from remediator.model.outcomes import Outcome
from remediator.model.text import one_line
from remediator.store import operations, runs, tables, undos
from remediator.store.database import Tx

_runs, _later = tables.runs.c, tables.runs.alias().c
_UNFINISHED = runs.ROWS.select.where(
    _runs.parent == bindparam("rollout"),
    _runs.dry_run == bindparam("dry_run"),
    _runs.ended_at.is_(None) | _runs.id.in_(select(_later.parent).where(_later.ended_at.is_(None))),
)


class Standing(NamedTuple):
    target: str
    run: str | None
    outcome: str
    """The outcome of the node's run, or `running`, or `not_run`."""
    rolled_back: bool
    detail: str


def runs_of(tx: Tx, spec: Spec) -> list[runs.Summary]:
    """The nodes' own runs, without the dry runs that made the plans for the approval."""
    return _in_order(spec, runs.children(tx, spec.id, dry_run=spec.dry_run))


def unfinished(tx: Tx, spec: Spec) -> list[str]:
    """The targets whose run has not ended, or whose cleanup is being done by a later run."""
    own = runs.ROWS.read(tx, _UNFINISHED, rollout=spec.id, dry_run=spec.dry_run)
    return [run.target for run in _in_order(spec, own)]


def _in_order(spec: Spec, own: list[runs.Summary]) -> list[runs.Summary]:
    assert spec.rollout
    order = {member.target: at for at, member in enumerate(spec.rollout.members)}
    return sorted(own, key=lambda run: (run.started_at, order[run.target]))


def with_cleanups(tx: Tx, spec: Spec) -> list[runs.Summary]:
    """The nodes' runs, each as it stands together with the runs that do a cleanup which it owed."""
    own = runs_of(tx, spec)
    cleanups = runs.children_of_each(tx, own)
    return [_with_cleanup(run, cleanups.get(run.id, [])) for run in own]


def _with_cleanup(run: runs.Summary, cleanups: list[runs.Summary]) -> runs.Summary:
    if not cleanups:
        return run
    last = cleanups[-1]
    telling = [
        *([] if last.outcome else [last]),
        *(x for x in (run, *cleanups) if x.outcome == Outcome.UNKNOWN),
        *(x for x in (run, last) if x.outcome and Outcome(x.outcome).exit_code),
        run,
    ]
    return telling[0]._replace(id=run.id, owed=last.owed, ended_at=last.ended_at)


def by_node(tx: Tx, spec: Spec) -> list[Standing]:
    assert spec.rollout
    begun = {x.target: x for x in with_cleanups(tx, spec)}
    left = {x.run for x in operations.left(tx)}
    undone = undos.runs_put_back(tx, [x.id for x in begun.values()])
    failed = {x.unit for x in begun.values() if x.outcome in ("failed", "escalated", "blocked")}
    rows = []
    for member in spec.rollout.members:
        if not (run := begun.get(member.target)):
            why = "Another member of its cluster did not succeed." if member.unit in failed else ""
            rows.append(Standing(member.target, None, "not_run", False, why))
            continue
        rolled_back = run.id in undone
        marks = [
            *(["Rolled back."] if rolled_back else []),
            *(["It leaves changes in place."] if run.id in left else []),
            *([f"It owes its {run.owed}."] if run.owed else []),
        ]
        said = run.reason if run.outcome else f"Waiting for {run.waiting_for or 'a daemon'}."
        said = "" if run.outcome and not Outcome(run.outcome).exit_code else said
        said = (said or "").removeprefix(f"{run.playbook}: ").removeprefix("failed: ")
        detail = " ".join([*marks, one_line(said, 160)]).strip()
        rows.append(Standing(run.target, run.id, run.outcome or "running", rolled_back, detail))
    return rows


def table(tx: Tx, spec: Spec) -> list[str]:
    rows = [("node", "outcome", "run", "detail")]
    rows += [
        (x.target, x.outcome.replace("_", " "), x.run or "", x.detail) for x in by_node(tx, spec)
    ]
    widths = [max(len(row[at]) for row in rows) for at in range(3)]
    return ["  ".join([*map(str.ljust, row, widths), row[3]]).rstrip() for row in rows]
