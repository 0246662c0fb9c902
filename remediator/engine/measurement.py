"""Which readings a `verify` or a `wait_until` needs next, and what those so far have shown."""

from typing import Any, NamedTuple

from remediator.actions.declaration import Catalogue
from remediator.config.playbook import Playbook
from remediator.detect.alerts import awaits_resolution, without_alerts
from remediator.detect.verify import Verifier
from remediator.ladder.spec import Spec
from remediator.model.calls import Read, Reading
from remediator.model.templates import Context

# Logs are read every second at first, and less often as the wait grows long.
SHORTEST_PAUSE, LONGEST_PAUSE = 1.0, 20.0


class Measured(NamedTuple):
    """A playbook whose `verify` is to be measured, with its templates' context, on a target."""

    playbook: Playbook
    context: Context
    target: str


def verify_of(spec: Spec) -> Measured:
    playbook, verify = spec.playbook, spec.playbook.verify
    if verify and awaits_resolution(verify) and not spec.has_alerts:
        playbook = playbook.model_copy(update={"verify": without_alerts(verify) or verify})
    return Measured(playbook, spec.seen_by(spec.context), spec.target)


class Measurement:
    """One evaluation of `verify`, which counts only the readings taken after it began.

    A controller that takes a run over begins a new one, since a gap in readings proves nothing.
    """

    def __init__(self, what: Measured, catalogue: Catalogue, now: float) -> None:
        self._what, self._catalogue, self.began = what, catalogue, now
        self._bookmarks: dict[str, Any] = {}
        self._due: dict[str, float] = {}
        self._asked = False
        self.verifier = self._verifier(now)

    def _verifier(self, since: float) -> Verifier:
        playbook, context, target = self._what
        return Verifier(playbook, context, self._catalogue, target=target, since=since)

    def feed(self, reading: Reading) -> None:
        if reading.owner and reading.bookmarks is not None:
            # The first read of a log starts at its end and misses earlier events, so start over.
            if reading.bookmarks.keys() - self._bookmarks.get(reading.owner, {}).keys():
                self.verifier = self._verifier(max(reading.began, self.began))
            self._bookmarks[reading.owner] = reading.bookmarks
        for fact in reading.facts:
            self.verifier.feed(fact)

    def call_now(self, now: float) -> Read:
        """A call that takes every reading at once, whether or not it is due."""
        self._due.clear()
        return self._call(now, urgent=True)

    def next_call(self, now: float, by: float | None) -> tuple[Read, float]:
        times = [*self._due.values(), *([by] if by and by > now else [])]
        if self.verifier.filters or not self._due:
            pause = min(max((now - self.began) / 20, SHORTEST_PAUSE), LONGEST_PAUSE)
            times.append(now + pause)
        at = max(now, min(times)) if self._asked else now
        return self._call(at, urgent=by is not None), at

    def _call(self, at: float, *, urgent: bool) -> Read:
        due = [probe for probe in self.verifier.probes if self._due.get(probe.key, at) <= at]
        self._due |= {probe.key: at + probe.every for probe in due}
        self._asked = True
        return Read(
            target=self._what.target,
            probes=due,
            filters=list(self.verifier.filters),
            bookmarks=self._bookmarks,
            urgent=urgent,
        )
