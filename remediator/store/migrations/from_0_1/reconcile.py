"""Where a run of 0.1 really stands.

Its operations and approvals are the truth. Its stored state was written apart from them, so it may
be behind them, ahead of them or missing.
"""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, NamedTuple

from remediator.store.migrations.from_0_1 import defaults
from remediator.store.migrations.from_0_1.defaults import Json


class Operation(NamedTuple):
    id: str
    rung: int
    step: int
    plan: Json
    result: Json | None
    approval: str | None
    sent_at: float
    stopped_at: float | None
    settled_at: float | None

    @property
    def place(self) -> tuple[int, int, int]:
        return self.rung, self.step, int(self.id.rpartition(".")[2])

    @property
    def status(self) -> str:
        return str(self.result["status"]) if self.result else "unknown"

    @property
    def may_have_run(self) -> bool:
        return self.status not in ("stale", "not_sent")

    @property
    def may_be_running(self) -> bool:
        return self.settled_at is None and self.status != "lost"


class Approval(NamedTuple):
    id: str
    turn: int
    plan: Json
    state: str
    asked_at: float
    rung: int


@dataclass
class Run:
    spec: Json
    states: list[Json]
    """All that were stored, in order."""
    operations: list[Operation]
    """In the order of their places."""
    approvals: list[Approval]
    """In the order in which they were asked."""

    @property
    def last(self) -> Json:
        return defaults.state(self.states[-1] if self.states else {})

    def steps(self, rung: int) -> list[Json]:
        return list(self.spec["rungs"][rung]["steps"])


class Unsound(Exception):
    """No state would be safe to go on from. Its text says why."""


def live_state(run: Run) -> Json:
    try:
        state = _sound(run)
    except Unsound as why:
        # The engine ends it, and so withdraws its request and tells people.
        reason = f"The upgrade from 0.1 stopped it, because {why}. Look at what it has changed."
        return _over(run) | {"outcome": "unknown", "reason": reason, "blocked_by": None}
    if run.approvals and not _waits_for(state, run.approvals[-1]):
        # An answer is looked up by its turn, so no later plan may be given that of an earlier one.
        state["turn"] = max(state["turn"], *(each.turn + 1 for each in run.approvals))
    return state


def ended_state(run: Run, outcome: str, reason: str, blocked_by: str | None) -> Json:
    return _over(run) | {"outcome": outcome, "reason": reason, "blocked_by": blocked_by}


def knows_its_changes(run: Run) -> bool:
    """Whether the last state has taken in every result, so that going on from it repeats none."""
    if not run.operations:
        return True
    state, latest = run.last, run.operations[-1]
    ran = [each for each in run.operations if each.may_have_run]
    if any(each.may_be_running for each in ran) or (ran and not state["changed"]):
        return False
    if _place(state)[:2] > latest.place[:2]:
        return True
    over = state["move"] in ("verify", "end")
    if not (_place(state) > latest.place or (over and _place(state) == latest.place)):
        return False
    here = [each for each in ran if each.place[:2] == latest.place[:2]]
    if over and state["touched"] and state["outcome"] not in ("blocked", "expired"):
        return True
    return len(here) <= state["failures"] and all(each.status != "applied" for each in here)


def _sound(run: Run) -> Json:
    state, latest = run.last, run.operations[-1] if run.operations else None
    if state["move"] == "end":
        if not knows_its_changes(run) and state["outcome"] != "unknown":
            raise Unsound("it was ending without the result of its last change")
        return _over(run)
    if any(each.may_be_running for each in run.operations[:-1]):
        raise Unsound("it went on over an attempt that may still be running")
    if latest and latest.may_be_running and latest.stopped_at:
        raise Unsound(f"another run's change on {run.spec['scope']} may be running too")
    asked = run.approvals[-1] if run.approvals else None
    if asked and not (latest and (latest.approval == asked.id or latest.sent_at > asked.asked_at)):
        if _waits_for(state, asked) and knows_its_changes(run):
            return state
        if asked.state in ("pending", "denied", "expired") or state["turn"] <= asked.turn:
            return _at_approval(run, asked)
    return _at_operation(run, latest) if latest and not knows_its_changes(run) else state


def _at_operation(run: Run, latest: Operation) -> Json:
    """The engine then fetches its result, and never sends it."""
    before = run.operations[:-1]
    if latest.status != "applied":
        _refuse_a_repeat(run, before, latest.rung, latest.step)
    return _rebuilt(run, before, latest.place) | {
        "move": "apply",
        "plan": defaults.plan(latest.plan),
        "approved": _fingerprint(latest.plan),
        "approval": latest.approval,
    }


def _at_approval(run: Run, asked: Approval) -> Json:
    done = run.operations
    if any(each.may_be_running for each in done):
        raise Unsound("it asked for an approval over an attempt that may still be running")
    rung, step = asked.rung, _step_of(run, asked)
    if done and (rung, step) < done[-1].place[:2]:
        raise Unsound(f"{asked.id} is for a step that it had already passed")
    _refuse_a_repeat(run, done, rung, step)
    attempt = 1 + max((x.place[2] for x in done if x.place[:2] == (rung, step)), default=0)
    waiting = {"move": "approve", "turn": asked.turn, "plan": defaults.plan(asked.plan)}
    rebuilt = _rebuilt(run, done, (rung, step, attempt))
    return rebuilt | waiting | {"approved": None, "approval": None}


def _step_of(run: Run, asked: Approval) -> int:
    for state in reversed(run.states):
        if _waits_for(state, asked):
            return _place(state)[1]
    applied = {x.step for x in run.operations if x.rung == asked.rung and x.status == "applied"}
    call = defaults.call(asked.plan["call"])
    fitting = [
        number
        for number, step in enumerate(run.steps(asked.rung))
        if step["action"] == call["action"] and number not in applied
        if step.get("with", {}).get("script") == call["parameters"].get("script")
    ]
    if len(fitting) != 1:
        raise Unsound(f"nothing says which of its steps {asked.id} is for")
    return fitting[0]


def _refuse_a_repeat(run: Run, before: list[Operation], rung: int, step: int) -> None:
    tried = [x.status for x in before if x.may_have_run and x.place[:2] == (rung, step)]
    if "applied" in tried or (tried and run.steps(rung)[step].get("retry") is None):
        raise Unsound("it had begun a step again that may be applied only once")


def _rebuilt(run: Run, before: list[Operation], place: tuple[int, int, int]) -> Json:
    """The state at a place: the nearest that was stored, put right by the operations before it."""
    rung, step, attempt = place
    earlier = [state for state in run.states if _place(state) <= place]
    base = defaults.state(earlier[-1] if earlier else {})
    ran = [each for each in before if each.may_have_run]
    return base | {
        "rung": rung,
        "step": step,
        "attempt": attempt,
        "failures": sum(each.place[:2] == (rung, step) for each in ran),
        "graced": True,
        "touched": any(each.rung == rung for each in ran),
        "changed": bool(ran),
        "steps": _seen_of_steps(run, base["steps"] if base["rung"] == rung else {}, rung, step),
        "outcome": None,
        "reason": "",
        "blocked_by": None,
    }


def _seen_of_steps(run: Run, stored: Json, rung: int, before: int) -> Json:
    """What later steps read as `steps`."""
    results = {x.step: x.result for x in run.operations if x.rung == rung and x.status == "applied"}
    seen = {}
    for number, step in enumerate(run.steps(rung)[:before]):
        if not (name := step.get("id")):
            continue
        if result := results.get(number):
            seen[name] = {"status": "applied", "changed": True, "output": result.get("output", "")}
        elif name not in stored and step.get("when"):
            raise Unsound(f"nothing says whether its step `{name}` was skipped")
        else:
            unchanged = {"status": "nothing_to_do", "changed": False, "output": ""}
            seen[name] = stored.get(name, unchanged)
    return seen


def _over(run: Run) -> Json:
    state = run.last | {"move": "end"}
    ran = [each for each in run.operations if each.may_have_run]
    if ran and ran[-1].place > _place(state):
        state |= dict(zip(("rung", "step", "attempt"), ran[-1].place, strict=True))
    state["changed"] = state["changed"] or bool(ran)
    state["touched"] = state["touched"] or any(each.rung == state["rung"] for each in ran)
    return state


def _waits_for(state: Json, approval: Approval) -> bool:
    asking = state.get("move") == "approve" and state.get("turn") == approval.turn
    return asking and _fingerprint(state["plan"]) == _fingerprint(approval.plan)


def rung_asked_for(states: list[Json], approval: Approval) -> int:
    """From the state that asked, if that was stored. Two rungs may have one name."""
    asking = [state for state in states if _waits_for(state, approval)]
    return _place(asking[-1])[0] if asking else approval.rung


def _place(state: Json) -> tuple[int, int, int]:
    return state.get("rung", 0), state.get("step", 0), state.get("attempt", 1)


def _fingerprint(stored: Json) -> str:
    plan = defaults.plan(stored)
    keys = ("host", "call", "script_hash", "changes", "risk", "data", "undo")
    shown: dict[str, Any] = {key: plan[key] for key in keys}
    text = json.dumps(shown, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()
