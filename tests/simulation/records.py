"""Each operation that a controller stored, with how things stood at that commit."""

import json
from dataclasses import dataclass
from functools import cached_property

from remediator.model.plans import Plan
from tests.simulation import runbooks
from tests.simulation.sites import Files

NEW_OPERATIONS = """
SELECT operations.id, plan, runs.id, kind, playbook, incident, runs.scope, parent,
  iif(kind = 'cleanup', parent, coalesce(spec ->> 'undoes', runs.id))
FROM operations JOIN runs ON runs.id = operations.run
WHERE operations.rowid > ? ORDER BY operations.rowid
"""


@dataclass
class Moment:
    at: float
    clock: float
    """The controller's."""
    files: Files
    audited: int
    stepped: float


@dataclass
class Record:
    then: Moment
    id: str
    stored_plan: str
    run: str
    kind: str
    playbook: str
    incident: str | None
    unit: str
    """Its run's own, even for a step on another node."""
    parent: str | None
    origin: str
    """The run whose steps it makes, cleans up after, or undoes."""

    @cached_property
    def plan(self):
        return Plan.model_validate(json.loads(self.stored_plan))

    @cached_property
    def step(self):
        return runbooks.step_of(self.plan.call)

    @property
    def meant(self):
        cleans_up = self.playbook == "stall" and self.then.files.stall_cleans_up
        return runbooks.LADDER if cleans_up else runbooks.MEANT.get(self.playbook)

    @property
    def is_undo(self):
        return self.kind.endswith("undo")

    @property
    def is_cleanup(self):
        return bool(self.meant) and self.step not in self.meant.steps and not self.is_undo

    @property
    def is_automatic(self):
        return self.incident is not None

    @property
    def change(self):
        """What is to be made only once."""
        if self.step == "un-switch":
            return self.run, self.step  # Its plan says whether it is needed again.
        once_in = self.origin if self.is_cleanup or self.is_undo else self.incident or self.run
        return self.plan.call.parameters.get("to") or (once_in, self.step)
