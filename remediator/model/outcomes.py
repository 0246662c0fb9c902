"""How runs end."""

from enum import StrEnum


class Outcome(StrEnum):
    RESOLVED = "resolved"
    MITIGATED = "mitigated"
    DONE = "done"
    NOTHING_TO_DO = "nothing_to_do"
    PLANNED = "planned"
    FAILED = "failed"
    ESCALATED = "escalated"
    DENIED = "denied"
    EXPIRED = "expired"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"
    UNKNOWN = "unknown"

    @property
    def exit_code(self) -> int:
        match self:
            case Outcome.FAILED | Outcome.ESCALATED:
                return 1
            case Outcome.DENIED | Outcome.EXPIRED | Outcome.BLOCKED | Outcome.CANCELLED:
                return 3
            case Outcome.UNKNOWN:
                return 4
        return 0

    @property
    def needs_person(self) -> bool:
        """Whether the run went badly, and not because somebody stopped it."""
        return bool(self.exit_code) and self not in (Outcome.DENIED, Outcome.CANCELLED)

    @property
    def is_by_people(self) -> bool:
        """Whether people refused the run, or left it unanswered."""
        return self in (Outcome.DENIED, Outcome.EXPIRED, Outcome.CANCELLED)


class Verdict(StrEnum):
    """What the readings say of a playbook's `verify`."""

    HELD = "held"
    FAILED = "failed"
    UNREADABLE = "unreadable"
