"""Puts a backtest into words, for both the terminal and the HTML page."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from remediator.approvals.wording import shown_parameters
from remediator.config.steps import MOST_ITEMS, Step
from remediator.detect.conditions.check import CheckState
from remediator.detect.conditions.keys import ProbeKeys
from remediator.ladder.policy import cause_of
from remediator.ladder.spec import with_incident
from remediator.model.errors import UserError
from remediator.model.facts import Event, Match, Sample, probe_name
from remediator.model.secrets import conceal
from remediator.model.templates import Context, duration, holds, render
from remediator.model.text import counted, one_line
from remediator.model.times import format_duration, format_time, iso
from remediator.replay.backtest import Backtest
from remediator.replay.near_misses import NearMiss
from remediator.replay.notes import notes
from remediator.replay.recording import Recording

EVENTS_SHOWN = 4
Mark = Literal["met", "not met", "no data", "event", "alert", "reading", "first try", "if needed"]


@dataclass(frozen=True)
class Entry:
    kind: Literal["incident", "possible", "near miss"]
    at: float
    playbook: str
    target: str
    place: str
    lines: list[tuple[Mark, str]]
    event_times: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Story:
    headline: str
    inputs: list[tuple[str, str]]
    timeline: list[Entry]
    """The incidents, and the near misses that may have been incidents but lacked probe data."""
    near_misses: list[Entry]
    tally: dict[str, Counter[str]]
    """For each playbook, the number of entries of each kind."""
    notes: list[str]


def as_json(result: Backtest) -> dict[str, Any]:
    def head(each: Match | NearMiss) -> dict[str, Any]:
        key = {"key": each.key} if each.key else {}
        return {"playbook": each.playbook, "node": each.node, "at": iso(each.at), **key}

    def failed(miss: NearMiss) -> list[str]:
        return [text for state, text in miss.conditions if state is not CheckState.HOLDS]

    return {
        "events": result.records,
        **({"alerts": count} if (count := _alerts_in(result)) else {}),
        "incidents": [head(match) for match in result.incidents],
        "near_misses": [
            head(miss) | {"failed": failed(miss), "lacks": miss.lacks}
            for miss in result.near_misses
        ],
        "unreadable": sum(recording.unreadable for recording in result.recordings),
        "notes": notes(result),
    }


def _alerts_in(result: Backtest) -> int:
    return sum(len(recording.alerts) for recording in result.recordings)


def tell(result: Backtest) -> Story:
    entries = [_incident(result, match) for match in result.incidents]
    entries += [_near_miss(result, miss) for miss in result.near_misses]
    entries.sort(key=lambda entry: entry.at)
    tally = {playbook.name: Counter[str]() for playbook in result.selection.playbooks}
    for entry in entries:
        tally[entry.playbook][entry.kind] += 1
    total = sum(tally.values(), Counter[str]())
    parts = [counted(total["incident"], "incident")]
    if total["possible"]:
        parts.append(f"{total['possible']:,} possible")
    parts.append(counted(total["near miss"], "near miss"))
    alerts = f" and {counted(count, 'alert')}" if (count := _alerts_in(result)) else ""
    return Story(
        headline=f"{', '.join(parts)} in {counted(result.records, 'event')}{alerts}",
        inputs=[(one_line(each.name), _contents(each)) for each in result.recordings],
        timeline=[entry for entry in entries if entry.kind != "near miss"],
        near_misses=[entry for entry in entries if entry.kind == "near miss"],
        tally=tally,
        notes=notes(result),
    )


def _contents(recording: Recording) -> str:
    parts = [recording.format]
    if recording.records or not recording.series:
        parts.append(counted(recording.records, "event"))
    if recording.alerts:
        parts.append(counted(len(recording.alerts), "alert"))
    if recording.series:
        probes = ", ".join(sorted({probe_name(probe) for _, probe, _ in recording.series}))
        parts.append(f"{counted(recording.readings, 'reading')} of {one_line(probes, 80)}")
    if recording.computers or recording.alerts:
        parts.append(f"{format_time(recording.first)} to {format_time(recording.last)}")
    return ", ".join(parts)


def _place(each: Match | NearMiss) -> str:
    place = each.node if each.target == each.node else f"{each.target} ({each.node})"
    return one_line(f"{place}: {each.key}" if each.key else place, 120)


def _incident(result: Backtest, match: Match) -> Entry:
    lines = _event_lines(match.events, len(match.events)) + _reading_lines(match.samples)
    lines += [("alert", str(firing.alert)) for firing in match.alerts[:EVENTS_SHOWN]]
    if match.scheduled:
        lines.append(("met", "its schedule"))
    lines += _remedy_lines(result, match)
    times = [event.time for event in match.events]
    return Entry("incident", match.at, match.playbook, match.target, _place(match), lines, times)


def _near_miss(result: Backtest, miss: NearMiss) -> Entry:
    marks: dict[CheckState, Mark] = {CheckState.HOLDS: "met", CheckState.UNKNOWN: "no data"}
    lines = _event_lines(miss.events, miss.count)
    lines += [("alert", str(firing.alert)) for firing in miss.alerts]
    lines += [(marks.get(state, "not met"), one_line(text)) for state, text in miss.conditions]
    if miss.lacks:
        lines += _remedy_lines(result, miss)
    kind: Literal["possible", "near miss"] = "possible" if miss.lacks else "near miss"
    times = [event.time for event in miss.events]
    return Entry(kind, miss.at, miss.playbook, miss.target, _place(miss), lines, times)


def _event_lines(events: Sequence[Event], count: int) -> list[tuple[Mark, str]]:
    lines: list[tuple[Mark, str]] = []
    for event in events[: EVENTS_SHOWN if count == EVENTS_SHOWN else EVENTS_SHOWN - 1]:
        text = event.message or ", ".join(event.params)
        line = f"{format_time(event.time, '%H:%M:%S')} {event.source} {event.id} {text}"
        lines.append(("event", one_line(line, 200)))
    if count > len(lines):
        lines.append(("event", f"and {count - len(lines):,} more"))
    return lines


def _reading_lines(samples: Sequence[Sample]) -> list[tuple[Mark, str]]:
    lines: list[tuple[Mark, str]] = []
    for probe in dict.fromkeys(sample.probe for sample in samples):
        first, *rest = (sample for sample in samples if sample.probe == probe)
        text = f"{probe_name(probe)} {first.value:,.10g}"
        if rest:
            lasted = format_duration(rest[-1].time - first.time)
            text += f" to {rest[-1].value:,.10g} over {lasted}"
        lines.append(("reading", one_line(text)))
    return lines


def _remedy_lines(result: Backtest, opening: Match | NearMiss) -> list[tuple[Mark, str]]:
    """Lines that name the first rung's steps and the later rungs. Plans would need a live node."""
    rule, events = result.rules[opening.playbook, opening.target], opening.events
    playbook = next(x for x in result.selection.playbooks if x.name == opening.playbook)
    path, *later = result.site.rungs(playbook)
    node = result.site.inventory.node(opening.node)
    context = result.site.context(path, node, result.selection.variables)
    match = Match(playbook.name, opening.target, opening.key, node.name, opening.at, tuple(events))
    match = replace(match, alerts=tuple(opening.alerts))
    context = with_incident(context, opening.key, cause_of(match, "", opening.at))
    text = _steps(path[-1].steps, context) or "nothing, because every step's `when` is false"
    if len(path) > 1:
        text = f"{path[-1].name}: {text}"
    if playbook.grace:
        grace = format_duration(duration(playbook.grace, rule.context))
        text += f", unless the fault clears within {grace}"
    lines: list[tuple[Mark, str]] = [("first try", one_line(text, 1000))]
    if later:
        lines.append(("if needed", ", then ".join(rung[-1].name for rung in later)))
    return lines


def _steps(steps: Sequence[Step], context: Context) -> str:
    return ", then ".join(filter(None, (_step(step, context) for step in steps)))


def _step(step: Step, context: Context) -> str | None:
    """The step in words, or None if it would be skipped."""
    try:
        if step.for_each is None:
            return _once(step, context)
        items = render(step.for_each, context)
        if isinstance(items, list):
            each = (_once(step, {**context, "item": item}) for item in items[:MOST_ITEMS])
            return ", then ".join(filter(None, each))
    except UserError:
        pass
    if step.steps:
        inside = _steps(step.steps, context)
        return inside and f"(if {step.when}: {inside})"
    return f"{_name(step)} (its details need data that this replay does not have)"


def _once(step: Step, context: Context) -> str | None:
    if step.when and not holds(step.when, context):
        return None
    if step.steps:
        return _steps(step.steps, context)
    if step.wait:
        return f"wait {format_duration(duration(step.wait, context))}"
    given = shown_parameters(step.parameters(context))
    place = f" on {conceal(render(step.node, context))}" if step.node else ""
    return _name(step) + "".join(f" {key}={value}" for key, value in given.items()) + place


def _name(step: Step) -> str:
    if step.wait_until:
        leaves = step.wait_until.leaves()
        names = (x.probe_name if isinstance(x, ProbeKeys) else x.kind() for x in leaves)
        return f"wait_until {', '.join(names)}"
    if step.id and "script" in step.with_:
        return f"{step.action} ({step.id})"
    return step.action or "wait"
