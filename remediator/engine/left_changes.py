"""The changes that a run leaves in place when it fails or stops part way, which `status` lists."""

from collections.abc import Container

from remediator.approvals.wording import gist
from remediator.ladder import cleanup, policy, steps
from remediator.ladder.spec import Spec
from remediator.ladder.state import State
from remediator.model.plans import HTTP_REQUEST, Status
from remediator.model.scripts import OWN_SCRIPT
from remediator.model.text import counted
from remediator.store import operations, runs, undos
from remediator.store.database import Tx, time_of
from remediator.store.operations import Attempt

_BY_AUTHOR = (OWN_SCRIPT, HTTP_REQUEST)


def at_end(tx: Tx, spec: Spec, state: State) -> list[str]:
    """Mark what the run leaves, and return lines that say so and what to do about it."""
    id = spec.origin
    if owed := cleanup.in_words(spec, state):
        return [
            f"It still owes its {owed}, and keeps other runs off {spec.unit} until then.",
            f"The daemon runs that as soon as it may, or you can with `remediate finish {id}`."
            f" `remediate cancel {id}` calls it off.",
        ]
    if spec.kind in ("manual", "incident") and state.touched and state.outcome in policy.HEALTHY:
        _forget_earlier_tries(tx, spec)
    part_way = state.cut_short or state.failure_paths != "none"
    if spec.undoes or not (part_way or cleanup.has_failed(state)):
        return []
    undone, open_undos = undos.done_of_run(tx, id), {x.operation: x for x in undos.of_run(tx, id)}
    timed = {operation for operation, undo in open_undos.items() if undo.due_at}
    left = [
        x
        for x in operations.of_run(tx, id)
        if x.id not in undone | timed and not spec.rung(x.rung).part
        if x.id in open_undos or (part_way and _is_applied(x) and x.rung == state.main_rung)
    ]
    lines = [f"Its rollback put back {counted(len(undone), 'change')}."] if undone else []
    if state.failure_paths == "steps":
        return [*lines, *_listed("Its `on_failure` ran after these changes:", left, open_undos)]
    if state.failure_paths == "rollback":
        # Nobody can take back a restart, but a script with no `rollback` may have left anything.
        over = [x for x in left if x.id not in open_undos and x.action not in _BY_AUTHOR]
        lines += _listed("It could not put back:", over, open_undos)
        left = [x for x in left if x not in over]
    if not left:
        return lines
    for attempt in left:
        operations.change(tx, attempt.id, left_at=time_of(tx))
    lines += _listed(f"It leaves {counted(len(left), 'change')} in place:", left, open_undos)
    can_undo = any(x.id in open_undos for x in left)
    undo = f"`remediate undo {id}` puts back what has an undo. " if can_undo else ""
    return [*lines, f"{undo}`remediate status` lists what is left, until `remediate close {id}`."]


def _forget_earlier_tries(tx: Tx, spec: Spec) -> None:
    """A run with other vars, or for another key, was about something else."""
    for id in operations.runs_that_left(tx, spec.playbook.name, spec.target):
        earlier = runs.spec_of(tx, id)
        if (earlier.key, earlier.context) == (spec.key, spec.context):
            operations.forget_left(tx, id)


def _listed(heading: str, changes: list[Attempt], undoable: Container[str]) -> list[str]:
    lines = [f"- {in_words(x)}{'' if x.id in undoable else ' (it has no undo)'}" for x in changes]
    return [heading, *lines] if lines else []


def _leaves_changes(spec: Spec, state: State) -> bool:
    """Steps of `on_failure` that ran to their end have dealt with the changes in their own way."""
    if spec.undoes or state.failure_paths == "steps":
        return False
    return state.cut_short or state.failure_paths != "none"


def _is_applied(attempt: Attempt) -> bool:
    return bool(attempt.result and attempt.result.status is Status.APPLIED)


def in_words(attempt: Attempt) -> str:
    maybe = "" if _is_applied(attempt) else ", which failed part way"
    return f"{attempt.action} on {attempt.host}{maybe}: {gist(attempt.plan)}"


def after_settling(tx: Tx, spec: Spec, operation: str) -> None:
    """A change that turns out to have been made is left too, unless it completed the steps."""
    state, attempt = runs.progress(tx, spec.id).state, operations.find(tx, operation)
    if state.owed or not (attempt and _is_applied(attempt) and _leaves_changes(spec, state)):
        return
    if state.is_cleaning:
        if not spec.rung(attempt.rung).part:
            operations.change(tx, operation, left_at=time_of(tx))
    elif steps.is_last(spec, state):
        operations.forget_left(tx, spec.id)
    else:
        operations.change(tx, operation, left_at=time_of(tx))
