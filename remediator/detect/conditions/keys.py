"""The base models for the keys of each kind of condition, and the context for building a check."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf
from typing import Any, ClassVar

from pydantic import Field

from remediator.detect.conditions.check import Check
from remediator.detect.conditions.events import EventPattern, Say, Watermark
from remediator.model.base import Model
from remediator.model.facts import Probe
from remediator.model.templates import Context, Evaluator, duration, interval, render
from remediator.model.values import Duration

DEFAULT_WITHIN = 900.0
FASTEST = 0.25
"""The shortest interval to which a short `for`, `within` or `timeout` can speed up a probe."""


def parameters_in_words(parameters: dict[str, Any], say: Say) -> str:
    """Those that are empty are left out."""
    said = {key: say(value) for key, value in parameters.items()}
    return ", ".join(f"{key}: {x}" for key, x in said.items() if x not in ("", "[]"))


@dataclass(frozen=True)
class CheckContext:
    """What is needed to build a check on one target. `timeout` is set only for a `verify`."""

    variables: Context
    watermark: Watermark
    timeout: float | None
    find_probe: Callable[[str, dict[str, Any]], Probe]
    """Returns the probe with this name and these parameters, at its default interval."""

    def seconds(self, written: str | None, default: float = 0) -> float:
        return default if written is None else duration(written, self.variables)

    def within(self, written: str | None) -> float:
        return self.seconds(written, max(DEFAULT_WITHIN, self.timeout or 0))


class ConditionKeys(Model):
    """A condition as it is written. A key that several kinds share must have the same type in
    all."""

    reads: ClassVar[dict[str, Evaluator]] = {}
    """The evaluator of each key that may be a template, so that loading a site can check the
    key."""
    takes_per: ClassVar[bool] = False
    """Whether the condition counts events separately for each value of the playbook's `per`."""

    @abstractmethod
    def check(self, context: CheckContext) -> Check: ...

    def in_words(self, say: Say) -> str:
        """A clause that can follow "when"."""
        keys = ", ".join(f"{key}: {say(value)}" for key, value in self.as_json().items())
        return f"this holds: {keys}"

    @classmethod
    def kind(cls) -> str:
        return cls.__module__.rpartition(".")[2]

    @property
    def patterns(self) -> dict[str, EventPattern]:
        return {key: x for key, x in vars(self).items() if isinstance(x, EventPattern)}


class ProbeKeys(ConditionKeys):
    """The base for a kind of condition whose main key names a probe."""

    with_: dict[str, Any] = Field(default={}, alias="with")
    every: Duration | None = None

    reads = {"every": interval}

    @property
    def probe_name(self) -> str:
        name: str = getattr(self, self.kind())
        return name

    def probe_in(self, context: CheckContext, *spans: str | None) -> Probe:
        """The probe to read. Without `every`, it is read at least four times in each span."""
        probe = context.find_probe(self.probe_name, render(self.with_, context.variables))
        quarters = [context.seconds(span) / 4 for span in spans]
        needed = min(filter(None, [*quarters, (context.timeout or 0) / 10]), default=inf)
        every = context.seconds(self.every, min(probe.every, max(needed, FASTEST)))
        return replace(probe, every=every or FASTEST)
