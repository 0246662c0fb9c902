"""Lays out a probe's readings on a chart. Coordinates are percentages, so any width fits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from remediator.model.times import format_time

POINTS = 300
_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400)


@dataclass(frozen=True)
class Axis:
    since: float
    until: float

    def x(self, time: float | None) -> float:
        """The x coordinate of `time`. None, for something that has not ended, is the right edge."""
        share = 1 if time is None else (time - self.since) / (self.until - self.since)
        return round(min(max(share, 0), 1) * 100, 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Up to five round times, clear of the edges."""
        least = (self.until - self.since) / 5
        step = next((each for each in _STEPS if each >= least), math.ceil(least / 86400) * 86400)
        form = "%H:%M:%S" if step < 60 else "%H:%M" if step < 86400 else "%m-%d"
        times = range(math.ceil(self.since / step) * step, math.ceil(self.until), step)
        return [(self.x(time), format_time(time, form)) for time in times if 4 < self.x(time) < 94]


@dataclass(frozen=True)
class Curve:
    probe: str
    line: str
    area: str
    grid: list[tuple[float, float]]
    """The y coordinate and value of each grid line."""
    limit: tuple[float, float] | None
    peak: float
    last: float | None
    """None if the last reading failed."""
    last_at: float


def draw(
    probe: str,
    points: Sequence[tuple[float, float | None]],
    limit: float | None,
    axis: Axis,
    every: float,
) -> Curve:
    """Failed or missing readings leave a gap in the line, so that they do not look like zero."""
    values = [value for _, value in points if value is not None]
    low = -_rounded_up(-min(*values, limit or 0, 0))
    high = _rounded_up(max(*values, limit or 0, 0)) or 1

    def y(value: float) -> float:
        return round(100 - (value - low) / (high - low) * 100, 2)

    usual = median([b[0] - a[0] for a, b in pairwise(points)] or [0])
    segments: list[list[tuple[float, float]]] = [[]]
    before = points[0][0]
    for time, value in points:
        if value is None or time - before > max(4 * usual, 4 * every, 10):
            segments.append([])
        if value is not None:
            segments[-1].append((axis.x(time), y(value)))
        before = time
    line = area = ""
    for segment in filter(None, segments):
        through = " ".join(f"{across},{down}" for across, down in segment)
        line += f"M{through}h0"
        area += f"M{segment[0][0]},{y(0)} {through}V{y(0)}Z"
    levels = (low, high) if high - low <= 1 else (low, (low + high) / 2, high)
    grid = [(y(value), value) for value in levels]
    marked = None if limit is None else (y(limit), limit)
    return Curve(probe, line, area, grid, marked, max(values), points[-1][1], points[-1][0])


def _rounded_up(value: float) -> float:
    if value <= 0:
        return 0
    unit: float = 10 ** math.floor(math.log10(value))
    return next((n * unit for n in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if n * unit >= value), value)
