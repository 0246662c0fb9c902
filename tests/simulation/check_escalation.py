"""Whether further people are asked when the policy says: on time, once, and never too late."""

import json
from collections import Counter
from datetime import datetime

POLICY = [{"after": "1s", "to": ["managers"]}, {"after": "7s", "to": ["director"]}]
OVERRIDE = {"nodes": ["N2"], "escalate": [{"after": "2s", "to": ["n2-owners"]}]}
_AFTER = {"managers": 1, "director": 7, "n2-owners": 2}

_REQUESTS = "SELECT id, plan, asked_at FROM approvals"
_RECORDS = """
SELECT detail ->> 'approval', kind, at, detail ->> 'to' FROM audit
WHERE kind LIKE 'approval.%' ORDER BY seq
"""
_ENDINGS = {f"approval.{x}" for x in ("approved", "skipped", "denied", "expired", "withdrawn")}
_NOTICES = """
SELECT notice ->> 'approval', name.value FROM notices, json_each(notice, '$.escalated_to') name
WHERE NOT notice ->> 'reminder'
"""
# A run that has failed to advance is woken by its backoff.
_ASLEEP = """
SELECT approvals.id, plan, wake_at - asked_at, escalated FROM approvals JOIN runs ON runs.id = run
WHERE approvals.state = 'pending' AND failures = 0
"""


def _to_ask(plan):
    """By the nodes that the plan may change. A rollout may change some of both kinds."""
    plan = json.loads(plan)
    if stakes := plan["data"].get("stakes"):
        hosts = {host for _, host, _ in stakes}
    else:
        hosts = {plan["host"], *(host for each in plan["cleanup"] for host in each["hosts"])}
    usual = {"managers", "director"} if hosts - {"N2"} else set()
    return usual | ({"n2-owners"} if "N2" in hosts else set())


class EscalationChecks:
    def __init__(self, checks):
        self.sql, self.fail, self.is_on = checks.sql, checks.fail, checks.world.files.escalates

    def committed(self):
        for id, plan, wakes_after, done in self.sql(_ASLEEP) if self.is_on else ():
            for name in sorted(_to_ask(plan) - {name for _, name in json.loads(done or "[]")}):
                if wakes_after > _AFTER[name] + 0.001:
                    self.fail("escalation missed", f"{id} sleeps past the time to ask {name}")

    def at_the_end(self):
        requests = {id: (plan, asked_at) for id, plan, asked_at in self.sql(_REQUESTS)}
        asked, closed, reminded = Counter(), set(), []
        for id, kind, at, names in self.sql(_RECORDS):
            if kind in _ENDINGS:
                closed.add(id)
            elif kind == "approval.reminded":
                reminded.append(id)
            for name in json.loads(names) if kind == "approval.escalated" else ():
                plan, asked_at = requests[id]
                asked[id, name] += 1
                waited = datetime.fromisoformat(at).timestamp() - asked_at
                broken = {
                    "though no stage says so": not self.is_on or name not in _to_ask(plan),
                    "twice": asked[id, name] > 1,
                    "after it was closed": id in closed,
                    "too early": waited < _AFTER[name] - 0.002,
                }
                for how in (how for how, is_broken in broken.items() if is_broken):
                    self.fail("needless escalation", f"{id} was escalated to {name} {how}")
        # The reminder is due after every stage, so a controller has looked since they were due.
        for id in reminded if self.is_on else ():
            if missed := sorted(x for x in _to_ask(requests[id][0]) if not asked[id, x]):
                self.fail("escalation missed", f"{id} was never escalated to {missed}")
        if Counter(self.sql(_NOTICES)) != asked:
            self.fail("unrecorded", "the escalations in the audit log are not those in the outbox")
