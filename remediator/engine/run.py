"""A run as one transaction sees it: what each phase reads, and how it says what it waits for."""

from dataclasses import dataclass
from typing import Any, TypeVar

from remediator.config.site import Site
from remediator.engine.measurement import Measurement
from remediator.ladder.spec import Spec
from remediator.model import templates
from remediator.model.calls import Answer, Reading, Request
from remediator.store import calls, runs
from remediator.store.calls import NodeCall
from remediator.store.database import Tx, id_from, time_of

A = TypeVar("A")


@dataclass
class Memory:
    """What a controller keeps of a run between transactions. It is safe to lose at any time."""

    spec: Spec
    measurement: tuple[int, Measurement] | None = None
    """With the transition that it belongs to."""


class Run:
    def __init__(self, tx: Tx, site: Site, row: runs.Progress, memory: Memory) -> None:
        self.tx, self.site, self.row, self._memory = tx, site, row, memory
        self.spec, self.state, self.now = memory.spec, row.state, time_of(tx)
        self.calls = calls.of_run(tx, row.id)
        self.new_calls: list[NodeCall] = []
        self.answers: dict[str, Answer] = {}
        self.wake_at: float | None = None
        self.waiting_for: str | None = None
        self.queued = False

    def take(self, kind: str, of_type: type[A]) -> A | None:
        """The answer that this transaction has brought to a call of this kind, if it has."""
        answer = self.answers.pop(kind, None)
        return answer if isinstance(answer, of_type) else None

    def call(self, request: Request, at: float | None = None) -> None:
        """Have a call made, unless one of its kind is still to be answered."""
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
        """`reason` follows the words "Waiting for"."""
        self.waiting_for = self.waiting_for or reason
        if until is not None:
            self.wake_at = min(until, self.wake_at or until)

    def remember(self, **changes: Any) -> None:
        """Note how far the present phase has come."""
        wait = self.state.wait.model_copy(update=changes)
        self.state = self.state.model_copy(update={"wait": wait})

    def record(self, kind: str, summary: str, **fields: Any) -> None:
        runs.record(self.tx, self.spec, kind, summary, **fields)

    def is_first(self, topic: str) -> bool:
        """True only the first time in each phase that it is asked about a topic."""
        if topic in (told := self.state.wait.told):
            return False
        self.remember(told=[*told, topic])
        return True

    def measure(self) -> tuple[Measurement, Reading | None]:
        """This phase's measurement of `verify`, and the reading that has just gone into it."""
        transition, measurement = self._memory.measurement or (None, None)
        if (
            measurement is None
            or transition != self.state.transition
            or self.now < measurement.began
        ):
            measurement = Measurement(self.spec, self.site.catalogue, self.now)
            self._memory.measurement = (self.state.transition, measurement)
        if reading := self.take("read", Reading):
            measurement.feed(reading)
        return measurement, reading

    def keep_measuring(self, measurement: Measurement, by: float | None = None) -> None:
        """`by` is a time at which a lock's holder needs a reading."""
        if "read" not in self.calls:
            self.call(*measurement.next_call(self.now, by))

    def place(self, step: int) -> str:
        """A step's node, or the cluster to whose owner it goes.

        An undo goes where its change was made: a service stopped here is not started there.
        """
        spec = self.spec
        if spec.undoes:
            action = self.site.catalogue.actions.get(spec.rungs[0].steps[step].action)
            if not (action and action.declaration.follows_cluster):
                return spec.changed_on[step]
        return spec.target

    def duration(self, written: str) -> float:
        return templates.duration(written, self.state.context(self.spec))

    @property
    def undo_after(self) -> float | None:
        after = self.state.current(self.spec).undo_after
        return None if after is None else self.duration(after)
