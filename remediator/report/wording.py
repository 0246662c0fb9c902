"""The report's sentences and tables, shared by the terminal and the HTML page."""

from collections.abc import Iterable
from dataclasses import dataclass

from remediator.model.text import counted
from remediator.model.times import format_duration, format_time
from remediator.report.findings import LEAST_CASES
from remediator.report.gaps import TrackingGap
from remediator.report.summary import Report, Spread

NO_FINDINGS = (
    f"No pattern stands out. A finding needs at least {LEAST_CASES} separate cases"
    " that are too regular to be a coincidence."
)
_CAUSES = {"switched_off": "tracking was off", "locked": "the log was locked"}


@dataclass(frozen=True)
class Section:
    title: str
    note: str
    columns: list[str]
    rows: list[list[str]]
    long: bool = False
    """Whether the table grows with the number of incidents, and so is folded or cut short."""


def headline(report: Report) -> str:
    return (
        f"{counted(len(report.cases), 'incident')} and {counted(len(report.findings), 'finding')}"
        f" from {format_time(report.since)} to {format_time(report.until)} UTC"
    )


def sections(report: Report) -> list[Section]:
    return [each for each in (_times(report), _rungs(report), _gaps(report)) if each.rows]


def _times(report: Report) -> Section:
    rows = [
        [
            tally.playbook,
            ", ".join(f"{n} {x.replace('_', ' ')}" for x, n in tally.outcomes.most_common()),
            *map(_spread, (tally.to_detect, tally.to_approve, tally.to_resolve)),
        ]
        for tally in report.playbooks
    ]
    columns = ["Playbook", "Incidents", "To detect", "To approve", "To resolve"]
    return Section("Times", "Each time is the median of the playbook's incidents.", columns, rows)


def _spread(spread: Spread | None) -> str:
    if spread is None:
        return "-"
    usual, longest = format_duration(spread.median), format_duration(spread.longest)
    return usual if usual == longest else f"{usual} (longest {longest})"


def _rungs(report: Report) -> Section:
    rows = [
        [x.playbook, x.rung, *(str(x.effects[y]) for y in ("cured", "did_not_help", "unclear"))]
        for x in report.rungs
    ]
    note = "Unclear: the rung failed or was not measured, or the fault cleared only later."
    return Section(
        "What cures what", note, ["Playbook", "Rung", "Cured", "Did not help", "Unclear"], rows
    )


def _gaps(report: Report) -> Section:
    def lasted(gaps: Iterable[TrackingGap]) -> str:
        return format_duration(sum((gap.end or report.until) - gap.start for gap in gaps))

    rows = [
        [
            gap.target,
            format_time(gap.start),
            lasted([gap]) + ("" if gap.end else " so far"),
            _CAUSES[gap.cause],
            gap.source,
        ]
        for gap in reversed(report.gaps)
    ]
    totals = [
        f"{words} for {lasted(gaps)}"
        for cause, words in _CAUSES.items()
        if (gaps := [gap for gap in report.gaps if gap.cause == cause])
    ]
    note = f"In all, {' and '.join(totals)}. Mail that passed then may not be traceable."
    return Section("Tracking gaps", note, ["Where", "From", "For", "Why", "See"], rows, long=True)
