"""Builds the `Report`, which the other modules render as text, HTML, JSON or CSV."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from statistics import median

from remediator.config.site import Site
from remediator.report import one_node, rungs, same_time, warning_events
from remediator.report.cases import Case, read_cases
from remediator.report.findings import Finding
from remediator.report.gaps import TrackingGap, read_gaps
from remediator.store.database import Tx


@dataclass(frozen=True)
class Spread:
    median: float
    longest: float


@dataclass(frozen=True)
class Tally:
    """The outcomes and timings of one playbook's incidents."""

    playbook: str
    outcomes: Counter[str]
    to_detect: Spread | None
    to_approve: Spread | None
    to_resolve: Spread | None


@dataclass(frozen=True)
class Report:
    since: float
    until: float
    findings: list[Finding]
    playbooks: list[Tally]
    rungs: list[rungs.RungHistory]
    gaps: list[TrackingGap]
    cases: list[Case]


def build(tx: Tx, site: Site, since: float) -> Report:
    cases = read_cases(tx, since)
    records = rungs.records(site, cases)
    nightly = list(same_time.find(site, cases))
    # Do not blame a node for a nightly job, which affects whichever node has the group at the time.
    ids = {id for finding in nightly for id in finding.incidents}
    explained = {(case.playbook, case.target) for case in cases if case.id in ids}
    others = [case for case in cases if (case.playbook, case.target) not in explained]
    findings = [
        *nightly,
        *one_node.find(tx, site, since, others),
        *warning_events.find(tx, site, since, cases),
        *rungs.find(site, cases, records),
    ]
    name = attrgetter("playbook")
    tallies = [_tally(each, list(own)) for each, own in groupby(sorted(cases, key=name), name)]
    gaps = read_gaps(tx, site, since, cases)
    return Report(since, time.time(), findings, tallies, records, gaps, cases)


def _tally(playbook: str, cases: list[Case]) -> Tally:
    return Tally(
        playbook,
        Counter(case.outcome or "running" for case in cases),
        _spread(case.to_detect for case in cases),
        _spread(case.waited for case in cases),
        _spread(case.to_resolve for case in cases),
    )


def _spread(seconds: Iterable[float | None]) -> Spread | None:
    known = [each for each in seconds if each is not None]
    return Spread(median(known), max(known)) if known else None
