"""Facts from nodes (events and samples), the filters and probes that collect them, and matches."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from remediator.model.alerts import Firing
from remediator.model.base import canonical, sha256
from remediator.model.references import Values


@dataclass(slots=True)
class Event:
    node: str
    """The inventory's name for the node whose log held the event."""
    log: str
    """The log's name. It is empty if an export gives none, and the event then matches any log."""
    source: str
    id: int
    time: float
    """When the event was logged, corrected for any error in the node's clock."""
    level: str = "information"
    """One of critical, error, warning, information and verbose."""
    computer: str = ""
    params: tuple[str, ...] = ()
    message: str = ""
    raw_time: float | None = None
    """The time as the node wrote it, or None if no correction was made."""
    record: int | None = None
    data: dict[str, str] = field(default_factory=dict)
    """The named values of EventData or UserData. It is empty if the log or export has no names."""


@dataclass(slots=True)
class Sample:
    target: str
    """The node, or the cluster whose owner was read."""
    node: str
    probe: str
    """A `Probe.key`."""
    time: float
    value: float | None
    """None if the reading is unknown. An unknown reading neither fires a trigger nor verifies a
    fix."""
    detail: str = ""
    """Why the reading is unknown, or the probe's comment on the value."""


@dataclass(slots=True)
class Heard:
    """Says that every event which the node logged up to `time` has been delivered.

    Without this fact, a missing event proves nothing, because a node that is down also sends none.
    """

    node: str
    time: float


Fact = Event | Sample | Heard


@dataclass(frozen=True, slots=True)
class EventFilter:
    """The part of an event condition that a node applies. Empty fields match anything."""

    log: str
    source: str = ""
    ids: tuple[int, ...] = ()


@dataclass(frozen=True)
class Probe:
    """A probe with its parameters rendered, ready to be sampled."""

    name: str
    parameters: Values = field(default_factory=dict)
    every: float = 30.0
    script: str | None = None
    """The script of a playbook's own probe. Other probes are looked up in the catalogue by name."""
    on_gateway: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    """An own probe's other keys, as the `powershell` action takes them. With `contents` among
    them, those files are run and `script` is empty."""

    @cached_property
    def key(self) -> str:
        """An identifier that is equal for probes that read the same thing."""
        source = (self.script or "") + (canonical(self.options) if self.options else "")
        own = f"#{sha256(source)[:8]}" if source else ""
        return self.name + own + (canonical(self.parameters) if self.parameters else "")


def probe_name(key: str) -> str:
    """The name in a `Probe.key`."""
    return key.partition("{")[0].partition("#")[0]


@dataclass(frozen=True, slots=True)
class Match:
    """A trigger that held, with its evidence."""

    playbook: str
    target: str
    key: str
    """The rendered value of the playbook's `per`, or empty if it has none."""
    node: str
    at: float
    events: tuple[Event, ...] = ()
    samples: tuple[Sample, ...] = ()
    scheduled: bool = False
    routine: bool = False
    alerts: tuple[Firing, ...] = ()
