"""Parses dates and times in the regional formats that Windows prints."""

import re
from datetime import UTC, datetime, tzinfo

from remediator.model.errors import UserError

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_AM, _PM = r"a\.?\s?m\.?|上午|午前|오전", r"p\.?\s?m\.?|下午|午後|오후"
_STAMP = re.compile(
    rf"""(?:[a-z]+day,?\s+)?
    (?P<date> \d{{1,4}}[-/.]\s?\d\d?[-/.]\s?\d{{1,4}}
            | \d\d?[-\s][a-z]{{3,9}}[-\s]\d{{2,4}} | [a-z]{{3,9}}\s\d\d?,?\s\d{{4}} )
    [.,]? (?:T|\s+) (?:(?P<before>{_AM}|{_PM})\s*)?
    (?P<hour>\d\d?) [:.] (?P<minute>\d\d) (?:[:.](?P<second>\d\d(?:[.,]\d+)?))?
    \s*(?P<after>{_AM}|{_PM})? \s*(?P<offset>Z|UTC|GMT|[-+]\d\d:?\d\d)?""",
    re.VERBOSE | re.IGNORECASE,
)
# Event Viewer puts direction marks around each number.
_MARKS = dict.fromkeys((0x200E, 0x200F))
_YEARS = range(1971, 2200)


class OtherOrder(Exception):
    """Earlier dates were read with day and month swapped, so the file must be read again."""


def _stamp(text: str) -> re.Match[str] | None:
    return _STAMP.fullmatch(text.translate(_MARKS).strip())


def is_stamp(text: str) -> bool:
    return _stamp(text) is not None


def utc_time(text: str) -> float:
    """Parses the ISO 8601 time of event XML."""
    try:
        time = datetime.fromisoformat(text)
        if time.year not in _YEARS:
            raise ValueError
    except ValueError:
        raise ValueError(f"{text!r} is not a date and time") from None
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


class Dates:
    """Reads one file's dates, which all have day and month in one order."""

    def __init__(self, zone: tzinfo | None, day_first: bool | None) -> None:
        self.zone = zone
        """The zone of local times. None means this computer's zone."""
        self.day_first = day_first
        """None until the user or a date decides the order. Until then, the month is read first."""
        self.local = False
        """Whether any time had no offset, and so was read in `zone`."""
        self.unambiguous = ""
        """A date from the file that can be read in only one order, once one has been seen."""
        self._ambiguous = ""
        self._last: tuple[str, tuple[int, int, int]] = ("", (0, 0, 0))

    def parse(self, text: str) -> float:
        found = _stamp(text)
        try:
            if not found:
                raise ValueError
            if found["date"] != self._last[0]:
                self._last = found["date"], self._day(found["date"])
            return self._time(found, *self._last[1])
        except ValueError:
            raise ValueError(f"{text.strip()!r} is not a date and time") from None

    def _time(self, found: re.Match[str], year: int, month: int, day: int) -> float:
        hour = int(found["hour"])
        if half := found["before"] or found["after"]:
            hour = hour % 12 + (12 if hour > 12 or re.match(_PM, half, re.IGNORECASE) else 0)
        zone = self.zone
        if offset := found["offset"]:
            zone = UTC if offset.isalpha() else datetime.strptime(offset, "%z").tzinfo
        second = float((found["second"] or "0").replace(",", "."))
        if year not in _YEARS or second >= 61:
            raise ValueError
        self.local |= not offset
        return (
            datetime(year, month, day, hour, int(found["minute"]), 0, 0, zone).timestamp() + second
        )

    def _day(self, text: str) -> tuple[int, int, int]:
        first, second, third = re.findall(r"\w+", text)
        if len(first) == 4 and first.isdigit():
            return int(first), int(second), int(third)
        year = int(third) + (0 if len(third) > 2 else 2000 if int(third) < 70 else 1900)
        if not first.isdigit():
            return year, _MONTHS.index(first[:3].lower()) + 1, int(second)
        if not second.isdigit():
            return year, _MONTHS.index(second[:3].lower()) + 1, int(first)
        a, b = int(first), int(second)
        # No region puts dots in a date that begins with the month.
        if "." in text:
            return year, b, a
        if 0 < min(a, b) <= 12 < max(a, b) <= 31:
            self._set_order(text, day_first=a > b)
        elif a != b and 0 < min(a, b) <= max(a, b) <= 12:
            self._ambiguous = self._ambiguous or text
        return (year, b, a) if self.day_first else (year, a, b)

    def _set_order(self, text: str, *, day_first: bool) -> None:
        changed = day_first != bool(self.day_first)
        if changed and self.unambiguous:
            raise UserError(
                f"it mixes day-first and month-first dates ({self.unambiguous} and {text}). "
                "Export it again, and do not save it from a spreadsheet."
            )
        self.unambiguous, self.day_first = text, day_first
        if changed and self._ambiguous:
            self._last = ("", (0, 0, 0))
            raise OtherOrder

    def finish(self) -> None:
        """Raises UserError if the whole file did not show whether the day or the month is first."""
        if self._ambiguous and self.day_first is None:
            raise UserError(
                f"its dates, such as {self._ambiguous}, could be day-first or month-first. "
                "Say which with --day-first or --month-first."
            )
