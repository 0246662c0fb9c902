"""An alert from another monitoring system, in the one form that every sender's is put into."""

from dataclasses import dataclass, field, replace
from typing import Any

from remediator.model.text import one_line, printable
from remediator.model.times import iso


@dataclass(frozen=True, slots=True)
class Alert:
    """What one delivery says about one alert. All of its text is only data."""

    source: str
    """The form in which it came: `alertmanager`, `zabbix` or `plain`."""
    id: str
    """Equal in every delivery about the same fault, whichever of a pair of senders made it."""
    name: str
    started_at: float | None
    """When the fault began, by the sender's clock. None if the sender does not say."""
    resolved: bool = False
    resolved_at: float | None = None
    """When the fault ended, by the sender's clock. None if it has not, or the sender does not
    say."""
    labels: dict[str, str] = field(default_factory=dict)
    annotations: dict[str, str] = field(default_factory=dict)
    resolved_because: str = ""
    """Set if the sender says that the alert ended for another reason than a recovery, such as
    `its rule was paused`. Such a resolution verifies nothing."""
    latest_start: float | None = None
    """The last of the starts, if several replicas of a sender see the fault at the same time."""

    def cleaned(self) -> "Alert":
        """The alert without the characters that a database refuses or a terminal obeys."""
        return replace(
            self,
            id=printable(self.id),
            name=printable(self.name),
            resolved_because=one_line(self.resolved_because),
            labels={printable(k): printable(v) for k, v in self.labels.items()},
            annotations={printable(k): printable(v) for k, v in self.annotations.items()},
        )

    def for_templates(self) -> dict[str, Any]:
        """What a playbook reads as `alert`."""
        return {
            "name": self.name,
            "source": self.source,
            "started_at": "" if self.started_at is None else iso(self.started_at),
            "labels": dict(self.labels),
            "annotations": dict(self.annotations),
        }

    def __str__(self) -> str:
        labels = ", ".join(f"{k}={v}" for k, v in sorted(self.labels.items()) if k != "alertname")
        return one_line(f"{self.name} ({labels})" if labels else self.name)


@dataclass(frozen=True, slots=True)
class Firing:
    """A stored alert that one playbook takes, on one node. This is what the detector is given."""

    seq: int
    """The number of the stored alert."""
    alert: Alert
    playbook: str
    target: str
    key: str
    node: str
    time: float
    """When its sender last said that it fires, by our clock."""
    began: float
    """When the fault began, and no later than when we first heard of it."""
