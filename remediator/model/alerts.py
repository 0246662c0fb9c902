"""An alert from another monitoring system, in the one form that every sender's is put into."""

from dataclasses import dataclass, field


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
