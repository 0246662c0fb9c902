"""Notes that tell the user what a backtest assumed or lacked, and how to supply it."""

import re
from collections.abc import Iterator
from math import inf

from remediator.detect.alerts import alert_conditions
from remediator.model.text import counted, one_line
from remediator.replay.backtest import Backtest
from remediator.replay.readers.counters import COUNTERS
from remediator.replay.recording import Recording

REASONS_SHOWN = 5
_NO_NAMES = (
    " Only .evtx and XML hold the names of an event's values,"
    " and the history has none for events that version 0.3 or earlier stored."
)


def notes(result: Backtest) -> list[str]:
    parts = [
        *map(_file_problems, result.recordings),
        _assumptions(result),
        _triggers(result),
        _missing_data(result),
        _alerts_left_out(result),
    ]
    return [one_line(note, 600) for part in parts for note in part]


def _file_problems(recording: Recording) -> Iterator[str]:
    name = recording.name
    if recording.unreadable:
        examples = "; ".join(f"{at}: {one_line(why, 90)}" for at, why in recording.examples)
        damaged = counted(recording.unreadable, "unreadable record")
        yield f"{name} has {damaged}. {examples[0].upper()}{examples[1:]}."
    if recording.stored:
        yield "The history has only the events and probes that a playbook watched at the time."
        return
    if any("\ufffd" in event.message for event in recording.events):
        yield (
            f"{name} has text that is not Unicode. If it matters, "
            "give its code page, as in --encoding cp1252."
        )
    if recording.events and not any(e.message or e.params for e in recording.events):
        yield (
            f"{name} has no descriptions, so `contains` finds nothing in it. "
            "In Event Viewer, save the log rather than export the list."
        )


def _assumptions(result: Backtest) -> Iterator[str]:
    recordings, past = result.recordings, result.past
    for zone in dict.fromkeys(each.zone for each in recordings if each.zone):
        names = ", ".join(each.name for each in recordings if each.zone == zone)
        yield f"Local times in {names} were read as {zone}."
    unnamed = [each.name for each in recordings if "" in each.computers]
    if unnamed and len(recordings) > 1 and not result.selection.node:
        yield (
            f"No computer is named in {', '.join(unnamed)}; "
            f"it was taken to be {past.unnamed}. Name another with --node."
        )
    if past.overlap:
        overlap = counted(past.overlap, "matching event")
        yield f"The files overlap. Replay skipped {overlap} that it had already read."


def _triggers(result: Backtest) -> Iterator[str]:
    bare = any(not event.params for event in result.past.events)
    hint = " Text exports hold no parameters; .evtx, .evt and XML do." if bare else ""
    nameless = any(not event.data for event in result.past.events)
    for playbook, fault in result.faults.items():
        named = nameless and re.search(r"event\W+data\b", fault)
        yield f"{playbook}: {fault.removesuffix('.')}.{_NO_NAMES if named else hint}"
    if result.past.nodes and not result.rules:
        yield "No playbook watches these nodes. Name one with --playbook."
    if _reopens(result):
        yield (
            "Replay fixes nothing, so a fault that lasts opens again after each cooldown. "
            "The daemon would keep one incident open until it was healthy."
        )


def _alerts_left_out(result: Backtest) -> Iterator[str]:
    reasons = result.alerts.left_out.most_common()
    for why, count in reasons[:REASONS_SHOWN]:
        yield f"{counted(count, 'alert')} started nothing: {why}"
    if rest := sum(count for _, count in reasons[REASONS_SHOWN:]):
        yield f"{counted(rest, 'alert')} started nothing for other reasons."
    if not any(each.stored for each in result.recordings):
        playbooks = result.selection.playbooks
        if names := [each.name for each in playbooks if alert_conditions(each.trigger)]:
            yield f"Exported logs hold no alerts. To replay {', '.join(names)}, use --history."


def _reopens(result: Backtest) -> bool:
    """Whether any incident opened again soon after its cooldown ended."""
    last: dict[tuple[str, str, str], float] = {}
    for match in result.incidents:
        rule = result.rules[match.playbook, match.target]
        about = (match.playbook, match.target, match.key)
        soon = match.at - last.get(about, -inf) <= rule.cooldown + rule.horizon
        if soon and rule.cooldown and not (match.scheduled or match.alerts):
            return True
        last[about] = match.at
    return False


def _missing_data(result: Backtest) -> Iterator[str]:
    """Notes on probes with no data.

    A playbook that had a near miss, or that the user named, gets a note for each probe. The other
    playbooks share one note.
    """
    nearly_fired = {miss.playbook for miss in result.near_misses}
    lacking = {
        playbook: set(probes)
        for playbook, probes in result.missing_probes.items()
        if playbook in nearly_fired or result.selection.everywhere
    }
    for miss in result.near_misses:
        lacking[miss.playbook].update(miss.lacks)
    for playbook, probes in lacking.items():
        for probe in sorted(probes):
            yield f"{playbook} lacks data for the probe {probe}. {_advice(result, playbook, probe)}"
    if others := [
        name for name, probes in result.missing_probes.items() if probes and name not in lacking
    ]:
        yield f"There was no data for the probes of {', '.join(others)}."


def _advice(result: Backtest, playbook: str, probe: str) -> str:
    if any(recording.stored for recording in result.recordings):
        return "The daemon did not read this probe there with the same `scope` and parameters."
    if probe not in result.missing_probes[playbook]:
        return "The readings are from another time or computer; see --zone and --node."
    if probe in COUNTERS:
        return f"Add a Performance Monitor CSV with {COUNTERS[probe][0][0]}."
    return f"To read it from a counter log, add --counter {probe}=COUNTER."
