"""The promises of a rollout, judged against what the person who started it asked for."""

from typing import NamedTuple

from tests.simulation.sites import UNIT_OF

# A node's run stands for the runs that do its cleanup too.
_STORY = """
SELECT audit.kind, runs.kind, runs.id, target, detail ->> 'outcome', runs.started_at
FROM audit JOIN runs ON runs.id = audit.run
WHERE audit.kind IN ('run.started', 'run.ended', 'run.cancelled') AND NOT dry_run
  AND (runs.id = ?1 OR parent = ?1 OR parent IN (SELECT id FROM runs WHERE parent = ?1))
ORDER BY seq
"""
_WELL = ("done", "nothing_to_do")


class Asked(NamedTuple):
    nodes: list[str]
    batch: int
    max_failures: int
    deadline: float


class RolloutChecks:
    def __init__(self, checks):
        self.checks, self.sql, self.fail = checks, checks.sql, checks.fail
        self.started = {}
        self._begun = set()
        """The runs whose first change has begun."""

    def change_begins(self, work):
        record = work.record
        if not (asked := self.started.get(record.parent)) or record.run in self._begun:
            return
        self._begun.add(record.run)
        if record.then.clock > asked.deadline and not record.is_cleanup:
            self.fail("rollout", f"{record.id} began its node after the deadline")

    def at_the_end(self):
        for id, asked in self.started.items():
            for broken in self._broken(id, asked):
                self.fail("rollout", f"{id} {broken}")

    def _broken(self, rollout, asked):
        size = min(asked.batch, self.checks.world.files.at_once)
        live, begun, failed, stop, batch_is_open = {}, [], set(), None, True
        for event, kind, id, target, outcome, at in self.sql(_STORY, rollout):
            if id == rollout:
                stop = stop if event == "run.started" else event
            elif event == "run.ended":
                live.pop(id, None)
                put_off = (kind, outcome) == ("cleanup", "blocked")
                failed |= set() if outcome in _WELL or put_off else {target}
                stop = "an unknown result" if outcome == "unknown" else stop
                batch_is_open = not live
            elif event == "run.started" and kind == "cleanup":
                live[id], batch_is_open = target, False
            elif event == "run.started":
                broken = {
                    "which is not on its list": target not in asked.nodes,
                    "a second time": target in begun,
                    f"after {stop}": stop,
                    "after too many failures": len(failed) > asked.max_failures,
                    "after its deadline": at > asked.deadline,
                    "before the last batch had ended": not batch_is_open,
                    "beyond the size of a batch": len(live) >= size,
                    "beside another member of its cluster": any(
                        UNIT_OF[x] == UNIT_OF[target] for x in live.values()
                    ),
                }
                yield from (f"began {target} {how}" for how, is_so in broken.items() if is_so)
                live[id] = target
                begun.append(target)
        [(outcome,)] = self.sql("SELECT outcome FROM runs WHERE id = ?", rollout)
        if outcome == "done" and (failed or set(begun) != set(asked.nodes)):
            yield "is stored as done, and not every node succeeded"
