"""Renders a backtest as one self-contained HTML file with no script."""

from dataclasses import dataclass
from itertools import groupby
from math import isnan

from remediator.common.html_pages import templates_in
from remediator.detect.conditions.kinds.probe import ProbeCheck
from remediator.replay.backtest import Backtest
from remediator.replay.story import Entry, Story

_templates = templates_in("remediator.replay")

WIDTH, HEIGHT = 600, 90
"""The size of a curve's drawing area, in SVG units."""
POINTS = 200


@dataclass(frozen=True)
class Curve:
    probe: str
    top: float
    start: float
    end: float
    lines: list[str]
    limits: list[tuple[float, float]]
    """Each threshold's value and y coordinate."""

    def x(self, time: float) -> float:
        return round(WIDTH * (time - self.start) / (self.end - self.start), 1)


def page(result: Backtest, story: Story) -> str:
    start = min(recording.first for recording in result.recordings)
    end = max(recording.last for recording in result.recordings)
    return _templates.get_template("page.html").render(
        story=story,
        start=start,
        end=end,
        percent=lambda time: round(100 * (time - start) / max(end - start, 1), 2),
        summaries={playbook.name: playbook.summary for playbook in result.selection.playbooks},
        curves=lambda entry: _curves(result, entry),
        width=WIDTH,
        height=HEIGHT,
    )


def _curves(result: Backtest, entry: Entry) -> list[Curve]:
    """Curves of the entry's probes, from shortly before the entry until a while after it."""
    rule = result.rules[entry.playbook, entry.target]
    start, end = entry.at - 2 * rule.horizon, entry.at + 4 * rule.horizon
    curves = []
    for probe in rule.probes:
        sets = [
            readings
            for node in rule.nodes
            for key in ((node, probe.name, ""), (node, probe.key, rule.target))
            if key in result.past.series
            and (readings := result.past.series[key].between(start, end))
        ]
        values = [value for readings in sets for _, value in readings if not isnan(value)]
        if not values:
            continue
        checks = (
            check for check in rule.trigger().leaves(ProbeCheck) if check.probe.key == probe.key
        )
        limits = {n for c in checks for n in (c.limits.above, c.limits.below) if n is not None}
        top = max(*values, *limits, 1)
        curve = Curve(probe.name, top, start, end, [], [(n, _y(n, top)) for n in sorted(limits)])
        for readings in sets:
            thinned = readings[:: len(readings) // POINTS + 1]
            for unknown, run in groupby(thinned, key=lambda reading: isnan(reading[1])):
                if not unknown:
                    curve.lines.append(" ".join(f"{curve.x(t)},{_y(v, top)}" for t, v in run))
        curves.append(curve)
    return curves


def _y(value: float, top: float) -> float:
    return round(HEIGHT * (1 - max(value, 0) / top), 1)
