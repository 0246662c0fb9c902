"""What is seen on nodes, and what is asked of them in order to see it."""

from dataclasses import dataclass, field
from functools import cached_property

from remediator.model.base import canonical, sha256
from remediator.model.references import Values


@dataclass(slots=True)
class Event:
    node: str
    """The inventory's name for the node whose log held it."""
    log: str
    """Empty where an export names none; such an event matches any log."""
    source: str
    id: int
    time: float
    """Corrected for the node's clock."""
    level: str = "information"
    """One of critical, error, warning, information and verbose."""
    computer: str = ""
    params: tuple[str, ...] = ()
    message: str = ""
    raw_time: float | None = None
    """As the node wrote it. None where nothing was corrected."""
    record: int | None = None


@dataclass(slots=True)
class Sample:
    target: str
    """The node, or the cluster whose owner was read."""
    node: str
    probe: str
    """A `Probe.key`."""
    time: float
    value: float | None
    """None is unknown: it neither triggers nor verifies."""
    detail: str = ""
    """Why it is unknown, or what the probe says of its value."""


@dataclass(slots=True)
class Heard:
    """Every event that the node logged up to `time` has been delivered.

    Only this lets the absence of an event count: a dead node is silent too.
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
    """Set for a playbook's own probe; any other is looked up by name."""
    on_gateway: bool = False

    @cached_property
    def key(self) -> str:
        """Equal for probes that read the same thing."""
        own = f"#{sha256(self.script)[:8]}" if self.script else ""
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
    """The playbook's `per`, rendered. Empty without one."""
    node: str
    at: float
    events: tuple[Event, ...] = ()
    samples: tuple[Sample, ...] = ()
    scheduled: bool = False
    routine: bool = False
