"""Validators for cron schedules and time zones, so that a bad one is refused when it is loaded."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from remediator.model.text import nearest


def cron(text: str) -> str:
    from croniter import croniter  # Slow to import, and most sites have no schedule.

    try:
        croniter(text, datetime(2000, 1, 1, tzinfo=UTC)).get_next()
    except (ValueError, KeyError):
        raise ValueError(
            f"{text!r} is not a cron schedule, or names a date that never comes; "
            'give minute, hour, day, month and weekday, as in "0 22 * * sat"'
        ) from None
    return text


def zone(text: str) -> str:
    try:
        ZoneInfo(text)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        near = nearest(text, (name for name in available_timezones() if "/" in name))
        remedy = f"did you mean {near}?" if near else "give an IANA name, such as Europe/London"
        raise ValueError(f"{text!r} is not a time zone; {remedy}") from None
    return text
