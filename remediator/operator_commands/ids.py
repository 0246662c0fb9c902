"""Finds runs from an id that a person gave, which may be a run's, incident's or approval's."""

from remediator.approvals import requests
from remediator.model.errors import NotFound
from remediator.store import runs
from remediator.store.database import Tx


def runs_named(tx: Tx, id: str) -> list[runs.Summary]:
    """The runs that the id of a run, an incident or an approval stands for, oldest first.

    A run stands for its cleanups too, and a rollout for the runs on its nodes.
    """
    return runs.with_children(tx, _without_children(tx, id))


def ids_named(tx: Tx, id: str) -> set[str]:
    """The ids of `runs_named`."""
    return runs.ids_with_children(tx, _without_children(tx, id))


def incident_named(tx: Tx, id: str) -> str | None:
    """The incident that the id stands for or belongs to. A manual run has none."""
    return _without_children(tx, id)[-1].incident


def _without_children(tx: Tx, id: str) -> list[runs.Summary]:
    run = _run_named(tx, id)
    if found := [run] if run else runs.of_incident(tx, id):
        return found
    raise no_such_id(id)


def rollout_named(tx: Tx, id: str) -> runs.Summary | None:
    """The rollout that the id stands for, if it is one. Its nodes' many runs are not read."""
    run = _run_named(tx, id)
    return run if run and run.kind == "rollout" else None


def _run_named(tx: Tx, id: str) -> runs.Summary | None:
    approval = requests.find(tx, id=id)
    return runs.find(tx, approval.run if approval else id)


def no_such_id(id: str) -> NotFound:
    return NotFound(f"No incident, run or approval has the id {id}. See `remediate status`.")
