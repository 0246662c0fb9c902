"""`Run`, which a phase uses within one transaction to read its state, call nodes and wait."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from remediator.config.site import Site
from remediator.detect.playbook import Verify
from remediator.engine.measurement import Measured, Measurement, verify_of
from remediator.ladder import steps
from remediator.ladder.spec import Spec
from remediator.model import templates
from remediator.model.alerts import Alert
from remediator.model.calls import Answer, Reading, Request
from remediator.model.plans import Call
from remediator.model.secrets import names_in
from remediator.model.times import iso
from remediator.store import alerts, calls, locks, runs
from remediator.store.calls import NodeCall
from remediator.store.database import Tx, id_from, time_of

A = TypeVar("A")


@dataclass
class RunCache:
    """What a controller keeps of a run between transactions. It is safe to lose at any time."""

    spec: Spec
    measurement: tuple[int, Measurement] | None = None
    """The current measurement, with the number of the transition at which it began."""


class Run:
    def __init__(self, tx: Tx, site: Site, row: runs.Progress, cache: RunCache) -> None:
        self.tx, self.site, self.row, self._cache = tx, site, row, cache
        self.spec, self.state, self.now = cache.spec, row.state, time_of(tx)
        self.calls = calls.of_run(tx, row.id)
        self.new_calls: list[NodeCall] = []
        self.answers: dict[str, Answer] = {}
        self.wake_at: float | None = None
        self.waiting_for: str | None = None
        self.queued_for: str | None = None

    def take(self, kind: str, of_type: type[A]) -> A | None:
        """Remove and return the answer to a call of this kind, if one has just arrived."""
        answer = self.answers.pop(kind, None)
        return answer if isinstance(answer, of_type) else None

    def call(self, request: Request, at: float | None = None) -> None:
        """Schedule a call to a node, unless a call of the same kind is still unanswered."""
        if request.kind not in self.calls:
            id, row = id_from(self.tx, "c"), self.row
            call = NodeCall(id, row.id, row.epoch, request.kind, at or runs.NOW, request)
            calls.add(self.tx, call)
            self.calls[request.kind] = id
            self.new_calls.append(call)

    def drop_calls(self, *kinds: str) -> None:
        """Stop waiting for calls of these kinds, or for all."""
        for kind in self.calls.keys() & (kinds or self.calls):
            calls.remove(self.tx, self.calls.pop(kind))
        self.new_calls = [call for call in self.new_calls if call.kind in self.calls]

    def wait(self, reason: str, until: float | None = None) -> None:
        """Say what the run waits for, and when to wake it. `reason` follows "Waiting for"."""
        self.waiting_for = self.waiting_for or reason
        if until is not None:
            self.wake_at = min(until, self.wake_at or until)

    def remember(self, **changes: Any) -> None:
        """Store the current phase's progress in `state.wait`."""
        wait = self.state.wait.model_copy(update=changes)
        self.state = self.state.model_copy(update={"wait": wait})

    def record(self, kind: str, summary: str, **fields: Any) -> None:
        runs.record(self.tx, self.spec, kind, summary, **fields)

    def is_first(self, topic: str) -> bool:
        """True only for the first call with this topic in a phase, to avoid repeating a message."""
        if topic in (told := self.state.wait.told):
            return False
        self.remember(told=[*told, topic])
        return True

    @cached_property
    def alerts(self) -> list[Alert]:
        """If alerts opened the run's incident: those and any that joined it, as they stand."""
        incident = self.spec.incident_id if self.spec.has_alerts else None
        return [x.alert for x in alerts.of_incident(self.tx, incident)] if incident else []

    def measure(self, until: Verify | None = None) -> tuple[Measurement, Reading | None]:
        """This phase's measurement of `verify` or `until`, and the reading just gone into it."""
        transition, measurement = self._cache.measurement or (None, None)
        if (
            measurement is None
            or transition != self.state.transition
            or self.now < measurement.began
        ):
            measurement = Measurement(self._measured(until), self.site.catalogue, self.now)
            self._cache.measurement = (self.state.transition, measurement)
        if reading := self.take("read", Reading):
            measurement.feed(reading)
        measurement.verifier.set_alerts(self.alerts)
        return measurement, reading

    def _measured(self, until: Verify | None) -> Measured:
        if until is None:
            return verify_of(self.spec)
        own = {"verify": until, "probes": self.spec.rung(self.state.rung).probes}
        playbook = self.spec.playbook.model_copy(update=own)
        return Measured(playbook, self.state.context(self.spec), self.place())

    def keep_measuring(self, measurement: Measurement, by: float | None = None) -> None:
        """Schedule the next reading. A run that holds a lock passes its deadline as `by`."""
        if not measurement.verifier.reads_nodes:
            if by is not None:  # Otherwise only a delivery about an alert has to wake the run.
                self.wait(f"its alert to resolve, until {iso(by)}", by)
        elif "read" not in self.calls:
            self.call(*measurement.next_call(self.now, by))

    def place(self, undo_step: int | None = None) -> str:
        return steps.place_of(self.site, self.spec, self.state, undo_step)

    def to_plan(self, call: Call, undo_step: int | None = None) -> tuple[str, Call]:
        place = self.place(undo_step)
        lends = steps.away(self.site, self.spec, place) and any(names_in(call.parameters))
        return place, call.model_copy(update={"secrets_of": self.spec.node if lends else None})

    def release_lock(self) -> None:
        """Let other runs in, unless a cleanup may still have to follow what this one changed."""
        if not ((self.spec.cleanup and self.state.changed) or self.state.is_cleaning):
            locks.release(self.tx, self.spec.id)

    @property
    def label(self) -> str:
        return self.state.label(self.spec)

    @property
    def puts_back(self) -> str | None:
        """The operation that the current step undoes, if each call of that undo is made once."""
        if self.state.putting_back:
            return self.state.putting_back.operation
        return self.spec.puts_back[self.state.step] if self.spec.puts_back else None

    @property
    def timeout(self) -> float:
        step = self.state.current(self.spec)
        action = self.site.catalogue.actions.get(step.action)
        return self.duration(step.timeout or (action.declaration.timeout if action else "5m"))

    def duration(self, written: str) -> float:
        return templates.duration(written, self.state.context(self.spec))

    @property
    def undo_after(self) -> float | None:
        after = self.state.current(self.spec).undo_after
        return None if after is None else self.duration(after)
