"""Runs: the state of each, when it is next due, and which controller may write for it."""

import json
from functools import lru_cache
from typing import Any, NamedTuple

from sqlalchemy import Text, bindparam, cast, exists, func, select, union_all, update

from remediator.ladder.spec import Spec
from remediator.ladder.state import State
from remediator.store import audit
from remediator.store.database import Tx, mark_work, time_of
from remediator.store.rows import Rows
from remediator.store.tables import locks, runs

NOW = 0.0
NO_TIMER = 1e12
"""The `wake_at` of a run that waits only for an answer. It is None once nothing is left to do."""


class Summary(NamedTuple):
    id: str
    kind: str
    incident: str | None
    playbook: str
    target: str
    node: str
    unit: str
    actor: str
    dry_run: bool
    started_at: float
    executor: str | None
    epoch: int
    in_command: bool
    cancelled_by: str | None
    wake_at: float | None
    waiting_for: str | None
    failures: int
    ended_at: float | None
    outcome: str | None
    reason: str | None
    blocked_by: str | None
    parent: str | None
    owed: str | None


class Progress(NamedTuple):
    """What the engine reads each time that it advances a run."""

    id: str
    state: State
    executor: str | None
    epoch: int
    cancelled_by: str | None
    wake_at: float | None
    waiting_for: str | None
    queued_at: float | None
    queued_for: str | None
    in_command: bool
    failures: int
    ended_at: float | None
    owed: str | None


ROWS = Rows(runs, Summary)
_PROGRESS = Rows(runs, Progress)
change = ROWS.change

_ACTIVE = runs.c.wake_at.is_not(None)
_SPEC = select(runs.c.kind, cast(runs.c.spec, Text)).where(runs.c.id == bindparam("id"))
_LIVE = ROWS.select.where(runs.c.ended_at.is_(None)).order_by(runs.c.started_at)
_OWING = ROWS.select.where(_ACTIVE, runs.c.owed.is_not(None)).order_by(runs.c.started_at)
_CHILDREN = ROWS.select.where(runs.c.parent.in_(bindparam("parents", expanding=True))).order_by(
    runs.c.started_at
)
_COUNT_CHILDREN = select(func.count(), func.count(runs.c.ended_at)).where(
    runs.c.parent == bindparam("parent"), runs.c.dry_run == bindparam("dry_run")
)
_first = select(runs.c.id).where(runs.c.id.in_(bindparam("ids", expanding=True)))
_family = _first.cte("family", recursive=True)
_FAMILY = select(_family.union_all(select(runs.c.id).where(runs.c.parent == _family.c.id)))
_OTHERS = ROWS.select.where(_ACTIVE, runs.c.executor.is_distinct_from(bindparam("me")))
_TIMERS = select(*runs.c["id", "wake_at", "executor", "unit", "in_command", "started_at"])
_OWN = _TIMERS.where(runs.c.wake_at < NO_TIMER, runs.c.executor == bindparam("me"))
_NEXT = union_all(
    _TIMERS.where(_ACTIVE, runs.c.executor.is_(None)),
    select(_OWN.order_by(runs.c.wake_at).limit(100).subquery()),
)
_holder = runs.alias()
_QUEUE = (
    select(runs.c.id)
    .where(runs.c.queued_at.is_not(None))
    .where(
        ~exists().where(
            locks.c.unit == runs.c.queued_for,
            locks.c.run != runs.c.id,
            _holder.c.id == locks.c.run,
            _holder.c.ended_at.is_(None) | _holder.c.owed.is_not(None),
        )
    )
    .order_by(runs.c.queued_for != bindparam("unit"), runs.c.queued_at)
    .limit(1)
)


def create(
    tx: Tx,
    spec: Spec,
    state: State | None = None,
    *,
    after: float = 0,
    command: str | None = None,
) -> None:
    """Store a run that is due at once. `started_at` is past `after` even if the clock went back.

    `command` is the controller of a command that is to carry the run out, in place of a daemon.
    """
    ROWS.add(
        tx,
        **spec.model_dump(include={"id", "kind", "node", "target", "dry_run", "parent"}),
        unit=spec.unit,
        incident=spec.incident_id,
        playbook=spec.playbook.name,
        actor=spec.actor,
        spec=spec,
        state=state or State(),
        started_at=max(time_of(tx), after + 0.001),
        wake_at=NOW,
        executor=command,
        epoch=1 if command else 0,
        # An operator's dry run changes nothing, so their command runs it even if a daemon is up.
        in_command=bool(command or (spec.dry_run and spec.operator and not spec.parent)),
    )
    mark_work(tx)
    what = f"Undo of {spec.undoes}" if spec.undoes else spec.playbook.name
    what = f"Cleanup of {spec.origin}" if spec.kind == "cleanup" else what
    record(
        tx,
        spec,
        "run.started",
        f"{what} on {spec.target}" + (", planning only" if spec.dry_run else ""),
        detail={
            "kind": spec.kind,
            "playbook": spec.playbook.name,
            "rungs": [rung.name for rung in spec.rungs],
            "operator": spec.operator.as_json() if spec.operator else None,
        },
    )


def record(tx: Tx, spec: Spec, kind: str, summary: str, **fields: Any) -> None:
    """Add to the audit log, on this run's behalf."""
    fields = {"actor": spec.actor, "node": None if spec.rollout else spec.node} | fields
    audit.append(tx, kind, summary, incident=spec.incident_id, run=spec.id, **fields)


def find(tx: Tx, id: str) -> Summary | None:
    return ROWS.find(tx, id=id)


def get(tx: Tx, id: str) -> Summary:
    return ROWS.get(tx, id=id)


def progress(tx: Tx, id: str) -> Progress:
    return _PROGRESS.get(tx, id=id)


def spec_of(tx: Tx, id: str) -> Spec:
    kind, text = tx.execute(_SPEC, {"id": id}).one()
    return _rollout_from(text) if kind == "rollout" else _spec_from(text)


def _spec_from(text: str) -> Spec:
    return Spec.model_validate(json.loads(text))


# A rollout's spec has the vars of all its nodes, and one page reads it several times.
_rollout_from = lru_cache(maxsize=4)(_spec_from)


def live(tx: Tx) -> list[Summary]:
    return ROWS.read(tx, _LIVE)


def of_incident(tx: Tx, incident: str) -> list[Summary]:
    """The runs of the incident's playbook. Their cleanups are their `children`."""
    own = (run for run in ROWS.all(tx, incident=incident) if run.kind != "cleanup")
    return sorted(own, key=lambda run: run.started_at)


def with_children(tx: Tx, found: list[Summary]) -> list[Summary]:
    """Each run, followed by its descendants. It takes one query for each generation."""
    below: dict[str | None, list[Summary]] = {}
    generation = found
    while generation:
        born = children_of_each(tx, generation)
        below |= born
        generation = [child for each in born.values() for child in each]

    def family(run: Summary) -> list[Summary]:
        return [run, *(x for child in below.get(run.id, ()) for x in family(child))]

    return [x for run in found for x in family(run)]


def ids_with_children(tx: Tx, found: list[Summary]) -> set[str]:
    """The ids of `with_children`, which are far quicker to read for a large rollout."""
    return set(tx.scalars(_FAMILY, {"ids": [run.id for run in found]}).all())


def children_of_each(tx: Tx, parents: list[Summary]) -> dict[str | None, list[Summary]]:
    """By the id of each parent that has any, in one query."""
    below: dict[str | None, list[Summary]] = {}
    for child in ROWS.read(tx, _CHILDREN, parents=[run.id for run in parents]):
        below.setdefault(child.parent, []).append(child)
    return below


def children(tx: Tx, parent: str, **equal: str | bool) -> list[Summary]:
    """A rollout's runs, or the runs that did the cleanup which a run owed."""
    return sorted(ROWS.all(tx, parent=parent, **equal), key=lambda run: run.started_at)


def count_children(tx: Tx, parent: str, *, dry_run: bool) -> tuple[int, int]:
    """How many have begun, and how many of those have ended."""
    begun, ended = tx.execute(_COUNT_CHILDREN, {"parent": parent, "dry_run": dry_run}).one()
    return begun, ended


def open_cleanup(tx: Tx, id: str) -> Summary | None:
    """The run that owes this run's cleanup, which may be the run itself, or that is doing it."""
    family = [get(tx, id), *children(tx, id)]
    return next((x for x in family if x.owed or (x.parent == id and not x.ended_at)), None)


def owing(tx: Tx) -> list[Summary]:
    return ROWS.read(tx, _OWING)


def of_others(tx: Tx, me: str) -> list[Summary]:
    """The runs with something left to do that this controller does not hold."""
    return ROWS.read(tx, _OTHERS, me=me)


class DueRun(NamedTuple):
    id: str
    wake_at: float
    executor: str | None
    unit: str
    in_command: bool
    started_at: float


def timers(tx: Tx, me: str) -> list[DueRun]:
    """The runs that no controller holds, and this controller's next 100, soonest first.

    Among runs due at the same time, those that no controller holds come first.
    """
    found = map(DueRun._make, tx.execute(_NEXT, {"me": me}).all())
    return sorted(found, key=lambda x: (x.wake_at, x.executor is not None, x.started_at))


def wake(tx: Tx, id: str) -> None:
    """Have the engine look at a run, because something that it may be waiting for has changed."""
    change(tx, id, wake_at=NOW)
    mark_work(tx)


def wake_parents(tx: Tx, run: Summary) -> None:
    """A cleanup is awaited by the run that owed it, and by that run's rollout."""
    while run.parent:
        wake(tx, run.parent)
        run = get(tx, run.parent)


def wake_all(tx: Tx, **equal: str) -> None:
    tx.execute(update(runs).where(_ACTIVE).filter_by(**equal).values(wake_at=NOW))
    mark_work(tx)


def wake_next_in_queue(tx: Tx, unit: str) -> None:
    """Wake the next run that waits for a lock, after another has freed `unit` or left the queue."""
    if id := tx.scalar(_QUEUE, {"unit": unit}):
        wake(tx, id)
