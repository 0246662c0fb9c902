import random

import pytest

from remediator.ladder import state as facts
from remediator.ladder.state import State
from remediator.ladder.state_machine import next_state
from remediator.model.outcomes import Outcome, Verdict
from remediator.model.plans import Result, Status
from tests.ladder.specs import STEP, plan, spec

RETRIED = STEP | {"idempotent": True, "retry": {"attempts": 2}}

FACTS = {
    "change": facts.Planned(plan()),
    "other": facts.Planned(plan(changes=["something else"])),
    "nothing": facts.Planned(plan("nothing_to_do")),
    "cannot": facts.Planned(plan("cannot")),
    "clear": facts.Proceed(),
    "budget": facts.Refused("budget", "", "next_rung"),
    "pause": facts.Refused("pause", "", "end"),
    "yes": facts.Approved("a-1"),
    "skip": facts.Skipped("postmaster"),
    "deny": facts.Stopped(Outcome.DENIED, ""),
    "moved": facts.Replan(),
    "undoable": facts.Applied(Result(status=Status.APPLIED), undo_pending=True),
    **{status.value: facts.Applied(Result(status=status)) for status in Status},
    "held": facts.Verified(Verdict.HELD, ""),
    "sick": facts.Verified(Verdict.FAILED, ""),
    "unreadable": facts.Verified(Verdict.UNREADABLE, ""),
}
POSSIBLE = {
    "plan": "change other nothing cannot",
    "guard": "clear clear clear budget pause",
    "approve": "yes yes yes yes skip deny moved",
    "apply": "applied applied undoable failed stale not_sent running lost unknown budget moved",
    "back_off": "clear",
    "verify": "held sick sick unreadable",
}
GO = "change clear yes"
LADDER, LONE = spec([STEP], [STEP]), spec([STEP])


def after(run, words):
    state = State()
    for word in words.split():
        assert state.phase != "end"
        state = next_state(run, state, FACTS[word])
    return state


@pytest.mark.parametrize(
    "words", ["nothing", "cannot", "change budget", "change clear skip", f"{GO} applied sick"]
)
def test_on_to_the_next_rung(words):
    state = after(LADDER, words)
    assert (state.phase, state.rung, state.approved) == ("plan", 1, None)


@pytest.mark.parametrize(
    ("run", "words", "outcome"),
    [
        (LADDER, f"{GO} applied held", "resolved"),
        (LADDER, f"{GO} undoable held", "mitigated"),
        (LADDER, f"{GO} applied sick {GO} applied sick", "escalated"),
        (LADDER, "cannot cannot", "escalated"),
        (LADDER, "nothing nothing held", "nothing_to_do"),
        (LADDER, "nothing nothing sick", "escalated"),
        (LADDER, "change clear held", "nothing_to_do"),
        (LADDER, f"{GO} applied sick change clear held", "resolved"),
        (LADDER, "change pause", "blocked"),
        (LADDER, "change clear deny", "denied"),
        (LADDER, f"{GO} failed", "failed"),
        (LADDER, f"{GO} lost", "unknown"),
        (LADDER, f"{GO} applied unreadable", "unknown"),
        (LADDER, f"{GO} stale change clear stale change clear stale", "failed"),
        (LONE, "cannot", "failed"),
        (LONE, "change budget", "blocked"),
        (LONE, "change clear skip", "denied"),
        (spec([STEP], verify=False), f"{GO} applied", "done"),
        (spec([STEP], incident=False), "nothing", "nothing_to_do"),
        (spec([STEP, STEP], [STEP]), f"{GO} applied cannot", "failed"),
        (spec([STEP, STEP], [STEP]), f"{GO} applied change budget", "blocked"),
        (spec([RETRIED]), f"{GO} lost clear change clear failed", "failed"),
        (spec([RETRIED]), f"{GO} running", "unknown"),
        (spec([RETRIED], [STEP]), f"{GO} unknown", "unknown"),
        (spec([STEP], [STEP], dry_run=True), "change pause change clear", "planned"),
    ],
)
def test_how_a_run_ends(run, words, outcome):
    assert after(run, words).outcome == outcome


def test_a_changed_plan_is_asked_afresh_and_the_same_one_is_not():
    assert after(LONE, f"{GO} stale other clear").phase == "approve"
    assert after(LONE, f"{GO} not_sent change clear").phase == "apply"


@pytest.mark.parametrize("seed", range(5))
def test_whatever_happens_it_ends_and_applies_only_what_was_approved_and_once(seed):
    chance = random.Random(seed)
    for _ in range(200):
        rungs = [chance.choices([STEP, RETRIED], k=chance.randint(1, 2)) for _ in range(3)]
        run, state = spec(*rungs[: chance.randint(1, 3)]), State()
        approved, ids, may_have_run, broken = set(), set(), set(), set()
        at_work = False
        while state.phase != "end":
            assert state.transition < 200
            word, place = chance.choice(POSSIBLE[state.phase].split()), (state.rung, state.step)
            assert broken <= {place}, "it went on past a step that failed"
            assert not at_work, "it went on beside an attempt that may still be running"
            at_work = word in ("running", "unknown")
            if word == "yes":
                approved.add((place, state.plan.fingerprint))
            if state.phase == "apply":
                assert (place, state.plan.fingerprint) in approved
                assert state.operation_id(run) not in ids
                assert place not in may_have_run or state.current(run).idempotent
                ids.add(state.operation_id(run))
            if word in ("applied", "undoable", "failed", "running", "lost", "unknown"):
                may_have_run.add(place)
            if word in ("failed", "running", "lost", "unknown"):
                broken.add(place)
            if word in ("applied", "undoable", "nothing"):
                broken.discard(place)
            stored = next_state(run, state, FACTS[word]).as_json()
            state = State.model_validate(stored)
