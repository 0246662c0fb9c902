"""What 0.1 meant by each key that it left out of its JSON. Never edit a value here.

Each function returns a stored object with all its keys. The keys that revision 2 adds get the
value that keeps the meaning of 0.1.
"""

from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

_CONDITIONS: dict[str, Json] = {
    "event": {"count": 1, "within": None, "not_followed_by": None},
    "no_event": {},
    "probe": {"with": {}}
    | dict.fromkeys(["every", "above", "below", "rises_by", "falls_by", "for", "within"]),
    "schedule": {"zone": "UTC"},
}
_PATTERN: Json = {"log": "Application", "source": "", "id": [], "contains": None, "where": None}
_PROBE: Json = {"parameters": {}, "every": "30s", "runs_on": "node"}
_STEP: Json = {"with": {}, "idempotent": False}
_STEP |= dict.fromkeys(["id", "when", "risk", "retry", "timeout", "undo_after"])
_PLAYBOOK: Json = {"summary": "", "advice": "", "scope": "node", "cooldown": "15m"}
_PLAYBOOK |= {"vars": {}, "probes": {}, "steps": [], "ladder": []}
_PLAYBOOK |= dict.fromkeys(["groups", "trigger", "per", "grace", "verify"])
_CAUSE: Json = {"key": "", "events": [], "evidence": []}
_CAUSE |= dict.fromkeys(["scheduled", "routine", "folded"], False)
_OPERATOR: Json = {"known": True, "key": "", "overrides": [], "reason": ""}
_OPERATOR |= dict.fromkeys(["yes", "asks", "waits"], False)
_SPEC: Json = {"dry_run": False, "source": "", "undoes_rungs": [], "changed_on": []}
_SPEC |= {"approved_as": []} | dict.fromkeys(["incident", "operator", "undoes"])
_PLAN: Json = {"reason": "", "changes": [], "risk": "none", "data": {}, "undo": []}
_PLAN |= {"notes": [], "evidence": {}, "binding": None}
_STATE: Json = {"move": "plan", "turn": 0, "rung": 0, "step": 0, "attempt": 1, "failures": 0}
_STATE |= {"steps": {}, "story": [], "notes": [], "reason": ""}
_STATE |= {"wait": {"stage": None, "until": None, "told": []}}
_STATE |= dict.fromkeys(["plan", "approved", "approval", "outcome", "blocked_by"])
_STATE |= dict.fromkeys(["graced", "touched", "changed", "undo_pending", "obstructed"], False)
_STATE |= {"withdrawn": False}


def _whole(defaults: Json, stored: Json, **parts: Callable[[Json], Json]) -> Json:
    """`parts` names the keys that hold an object, or a list of them."""
    whole = defaults | stored
    for key, fill in parts.items():
        if (part := whole.get(key)) is not None:
            whole[key] = list(map(fill, part)) if isinstance(part, list) else fill(part)
    return whole


def call(stored: Json) -> Json:
    return {"parameters": {}} | stored


def plan(stored: Json) -> Json:
    return _whole(_PLAN, stored, call=call, undo=call)


def result(stored: Json) -> Json:
    return _whole({"summary": "", "output": "", "undo": None}, stored, undo=call)


def state(stored: Json) -> Json:
    return _whole(_STATE, stored, plan=plan)


def _condition(stored: Json) -> Json:
    own = next((keys for kind, keys in _CONDITIONS.items() if kind in stored), {})
    patterns = dict.fromkeys(["event", "no_event", "not_followed_by"], _PATTERN.__or__)
    return _whole(own, stored, all=_condition, any=_condition, **patterns)


def _step(stored: Json) -> Json:
    return _whole(_STEP, stored, retry=lambda retry: {"attempts": 3, "wait": "2s"} | retry)


def _playbook(stored: Json) -> Json:
    return _whole(
        _PLAYBOOK,
        stored,
        probes=lambda probes: {name: _PROBE | probe for name, probe in probes.items()},
        trigger=_condition,
        steps=_step,
        verify=lambda verify: {"timeout": None} | _condition(verify),
    )


def spec(stored: Json) -> Json:
    return _whole(
        _SPEC,
        stored,
        playbook=_playbook,
        rungs=lambda rung: _whole({"within": []}, rung, steps=_step),
        incident=lambda cause: _CAUSE | cause,
        operator=lambda operator: _OPERATOR | operator,
    )
