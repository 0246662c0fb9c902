"""Counts the runs that people started."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from sqlalchemy import select

from remediator.model.grant import Grant
from remediator.store.database import Tx
from remediator.store.tables import runs


@dataclass(frozen=True)
class ManualRuns:
    """The manual runs of one playbook. A rollout counts once for each node that it ran on."""

    playbook: str
    outcomes: Counter[str]
    people: Counter[str]


def read_manual_runs(tx: Tx, since: float, until: float, grant: Grant) -> list[ManualRuns]:
    """Dry runs and undos are left out."""
    query = select(runs.c.playbook, runs.c.node, runs.c.outcome, runs.c.actor)
    query = query.filter_by(kind="manual", dry_run=False).order_by(runs.c.started_at)
    outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    people: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for run in tx.execute(query.where(runs.c.started_at >= since, runs.c.started_at < until)):
        if grant.covers(run.node, run.playbook):
            outcomes[run.playbook][run.outcome or "running"] += 1
            people[run.playbook][run.actor] += 1
    return [ManualRuns(name, outcomes[name], people[name]) for name in sorted(outcomes)]
