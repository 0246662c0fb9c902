"""The states of a run's cleanup: its rollback, `on_failure` and `finally`.

The cleanup follows the steps within the same run. If it has to wait, as for a pause, the run ends
and owes it. A later run, of the kind `cleanup`, then goes on from the same state.
"""

from remediator.ladder import steps
from remediator.ladder.guards import TEMPORARY
from remediator.ladder.spec import Operator, Spec
from remediator.ladder.state import State, Wait
from remediator.model.outcomes import Outcome

WAITS_FOR = (*TEMPORARY, "one-at-a-time", "at-once")
"""The guards that put a cleanup off. A refusal by any other guard fails it."""
_NO_STEP = {"items": [], "item": 0, "item_results": [], "putting_back": None}


def has_failure_path(spec: Spec, rung: int) -> bool:
    return any(x.part != "finally" and rung in x.follows for x in spec.cleanup)


def leaving_rung(spec: Spec, state: State) -> State:
    """Keep the results of a rung that began a change, for its cleanup to read."""
    if not (spec.cleanup and state.touched):
        return state
    ids = (x.step.id for x in spec.rung(state.rung).listed if x.step.id)
    results = dict.fromkeys(ids, steps.result_of("not_run")) | state.steps
    return state.but(began=state.began | {state.rung: results})


def is_due(spec: Spec, state: State) -> bool:
    return any(state.began.keys() & x.follows for x in spec.cleanup)


def has_failed(state: State) -> bool:
    """A `verify` that could not be read refutes nothing, so it is no failure."""
    gave_up = state.outcome in (Outcome.FAILED, Outcome.ESCALATED)
    refused = state.outcome in (Outcome.DENIED, Outcome.EXPIRED, Outcome.BLOCKED)
    # The last rung did not help, and the next may not run. After a pause, the ladder goes on.
    stranded = state.after_a_fix and refused and state.blocked_by not in TEMPORARY
    return (state.cut_short or gave_up or stranded) and not state.withdrawn


def go_on(spec: Spec, state: State, *, cancelled: bool) -> State:
    """Begin the next part. In a rollback, this means that nothing more is left to put back."""
    if state.owed is None:
        failed = has_failed(state) and not cancelled
        due = {
            number: rung.part
            for number, rung in enumerate(spec.cleanup, len(spec.rungs))
            if state.began.keys() & rung.follows and (failed or rung.part == "finally")
        }
        parts = due.values()
        paths = "steps" if "on_failure" in parts else "rollback" if "rollback" in parts else "none"
        state = state.but(owed=list(due), last_rung=state.rung, failure_paths=paths)
        return _at_part(spec, state)
    if state.owed and spec.rung(state.owed[0]).part == "rollback":
        return _at_part(spec, state.but(owed=state.owed[1:]))
    return state.but(phase="plan" if state.owed else "end", approved=None)


def _at_part(spec: Spec, state: State) -> State:
    """Point at the first step of the first part that is owed."""
    state = state.at_first_attempt(**_NO_STEP).but(phase="clean_up")
    if not state.owed:
        return state.but(phase="end")
    followed = max(state.began.keys() & spec.rung(state.owed[0]).follows)
    return state.but(rung=state.owed[0], step=0, steps=state.began[followed])


def part_done(spec: Spec, state: State) -> State:
    return _at_part(spec, state.but(owed=(state.owed or [])[1:]))


def part_failed(spec: Spec, state: State, outcome: Outcome, reason: str) -> State:
    """Later steps may rest on the one that failed, so only a later `finally` still runs."""
    later = [x for x in (state.owed or [])[1:] if spec.rung(x).part == "finally"]
    label = state.label(spec)
    reason = reason if reason.startswith(label) else f"{label}: {reason}"
    state = state.but(cleanup_failed=state.cleanup_failed or outcome.needs_person)
    return _at_part(spec, _stopped(spec, state, outcome, reason).but(owed=later))


def held(spec: Spec, state: State, why: str) -> State:
    reason = f"Its cleanup has to wait, because {why}."
    if spec.kind == "cleanup" and state.outcome is Outcome.DONE:
        return state.but(phase="end", outcome=Outcome.BLOCKED, reason=reason)
    return state.but(phase="end", reason=f"{state.reason}\n{reason}")


def called_off(spec: Spec, state: State, outcome: Outcome, reason: str) -> State:
    """A cancel stops a rollback or `on_failure`, and `finally` still follows."""
    if not is_at_finally(spec, state):
        return part_failed(spec, state, outcome, reason)
    state = _stopped(spec, state, outcome, f"The rest of its `finally` did not run. {reason}")
    return state.but(phase="end")


def is_at_finally(spec: Spec, state: State) -> bool:
    return state.is_cleaning and spec.rung(state.rung).part == "finally"


def outlives_cancel(spec: Spec, before: State, after: State) -> bool:
    """Whether the run has just come to its `finally`, which an earlier cancel does not stop."""
    return is_at_finally(spec, after) and not is_at_finally(spec, before)


def without_the_rest(spec: Spec, state: State) -> State:
    if any(spec.rung(number).part != "finally" for number in state.owed or ()):
        state = state.but(failure_paths="stopped")
    return state.but(owed=[])


def _stopped(spec: Spec, state: State, outcome: Outcome, reason: str) -> State:
    assert state.outcome
    refused_as = next((x for x in (state.outcome, outcome) if x.is_by_people), state.refused_as)
    if state.outcome.exit_code not in (0, 3) and outcome is not Outcome.UNKNOWN:
        outcome = state.outcome
    elif outcome not in (Outcome.UNKNOWN, Outcome.CANCELLED):
        outcome = Outcome.FAILED
    before = "" if spec.kind == "cleanup" and not state.outcome.exit_code else state.reason
    reason = f"{before}\n{reason}".strip()
    return without_the_rest(spec, state).but(outcome=outcome, reason=reason, refused_as=refused_as)


def in_words(spec: Spec, state: State) -> str | None:
    """The parts that are owed, such as "rollback and finally"."""
    parts = dict.fromkeys(f"`{spec.rung(number).part}`" for number in state.owed or ())
    return " and ".join(parts) or None


def continuation(
    spec: Spec, state: State, id: str, operator: Operator | None
) -> tuple[Spec, State]:
    """The run that does what an ended run owes. Without `operator`, the daemon starts it."""
    if spec.operator and not operator:
        # Whoever started the first run is no longer there, so `--yes` and `--override` have lapsed.
        keep = spec.operator.model_dump(include={"name", "known", "key"})
        operator = Operator(**keep, waits=True)
    fields = {"id": id, "kind": "cleanup", "parent": spec.origin, "operator": operator}
    state = state.but(
        phase="clean_up",
        wait=Wait(),
        plan=None,
        approved=None,
        putting_back=None,
        changed=False,
        story=[],
        blocked_by=None,
        outcome=Outcome.DONE,
        reason=f"The cleanup that {spec.origin} owed is done.",
    )
    return spec.model_copy(update=fields | {"begin_by": None}), state
