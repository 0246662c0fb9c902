"""Gathers what the page of an incident or run shows: audit records, its own events and charts."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

from remediator.approvals import requests
from remediator.config.site import Site
from remediator.detect.conditions.kinds.probe import ProbeCheck
from remediator.ladder.spec import Spec
from remediator.model.facts import Event, probe_name
from remediator.model.grant import Grant
from remediator.operator_commands.telling import Told, told
from remediator.store import (
    audit,
    browsing,
    incidents,
    operations,
    runs,
    tables,
    tracked,
    undos,
)
from remediator.store.database import Tx
from remediator.store.runs import Summary
from remediator.store.visibility import Visible
from remediator.web import own_events
from remediator.web.curve import POINTS, Axis, Curve, draw
from remediator.web.own_events import Conditions, Neighbours
from remediator.web.times import seconds

RECORDS_SHOWN = 300
EVENTS_SHOWN = 20
CURVES_SHOWN = 3


@dataclass
class Entry:
    at: float
    record: audit.Record | None = None
    event: Event | None = None
    repeats: int = 1
    last_at: float = 0.0

    @property
    def told(self) -> Told:
        assert self.record
        return told(self.record)


@dataclass(frozen=True)
class Story:
    id: str
    incident: incidents.Incident | None
    evidence: dict[str, Any]
    tickets: list[dict[str, str]]
    runs: Sequence[Summary]
    """An incident's runs with their cleanups, or else the one run."""
    spec: Spec | None
    """The spec of the latest run. None if all the runs have been pruned."""
    parent: str | None
    """The rollout that a run is part of, or the run whose cleanup it does, if it may be seen."""
    cleanups: Sequence[Summary]
    """The runs that do the cleanup which a run owed."""
    neighbours: Neighbours
    approvals: Sequence[requests.Approval]
    operations: Sequence[operations.Attempt]
    undos: Sequence[undos.Undo]
    """The timed undos that are still to come."""
    entries: list[Entry]
    is_cut: bool
    axis: Axis
    event_marks: list[float]
    curves: list[Curve]

    @property
    def waiting(self) -> list[requests.Approval]:
        return [approval for approval in self.approvals if requests.is_open(approval)]


def story(tx: Tx, site: Site, grant: Grant, id: str) -> Story:
    incident = incidents.find(tx, id)
    own = runs.with_children(tx, runs.of_incident(tx, id)) if incident else [runs.get(tx, id)]
    spec = runs.spec_of(tx, own[-1].id) if own else None
    cleanups = [] if incident else runs.children(tx, id, kind="cleanup")
    told_runs = [*own, *cleanups]
    column = tables.audit.c
    about = column.incident == id if incident else column.run.in_([x.id for x in told_runs])
    records = list(audit.search(tx, about, last=RECORDS_SHOWN))

    evidence = incidents.evidence(tx, id) if incident else {}
    cause = incident or incidents.find(tx, own[0].incident or "")
    around = own_events.neighbours_of(tx, cause) if cause else Neighbours()
    axis = _axis(tx, incident, evidence, told_runs, around)
    conditions = own_events.conditions_of(site, spec) if spec and not spec.rollout else Conditions()
    first = incident or own[0]
    members = [x.name for x in site.inventory.nodes.values() if x.cluster == first.target]
    nodes = set(filter(grant.has_node, [first.node, *members]))
    if cause:
        events, is_cut = own_events.of_incident(tx, cause, around, conditions, nodes)
    else:
        span = own[0].started_at, own[0].ended_at or inf
        events, is_cut = own_events.of_run(tx, conditions, spec.key if spec else "", nodes, *span)
    events = [x for x in events if grant.has_node(x.node) and (incident or axis.has(x.time))]
    kinds = _group_repeats(events)
    entries = [Entry(seconds(x["at"]), record=x) for x in records] + kinds[:EVENTS_SHOWN]

    asked = requests.ROWS.select.where(tables.approvals.c.run.in_(runs.ids_with_children(tx, own)))
    parent = None if incident else own[0].parent
    return Story(
        id=id,
        incident=incident,
        evidence=evidence,
        tickets=tracked.tickets_of(tx, id),
        runs=own,
        spec=spec,
        parent=parent if parent and Visible(tx, grant).has(parent) else None,
        cleanups=cleanups,
        neighbours=around.within(grant) if incident else Neighbours(),
        approvals=requests.ROWS.read(tx, asked.order_by(tables.approvals.c.asked_at)),
        operations=[each for run in told_runs for each in operations.of_run(tx, run.id)],
        undos=[undo for run in told_runs for undo in undos.of_run(tx, run.id) if undo.due_at],
        entries=sorted(entries, key=lambda entry: entry.at),
        is_cut=is_cut or len(records) == RECORDS_SHOWN or len(kinds) > EVENTS_SHOWN,
        axis=axis,
        event_marks=sorted({round(axis.x(x.time) * 2) / 2 for x in events if axis.has(x.time)}),
        curves=_curves(tx, spec.target, conditions, evidence, axis) if spec else [],
    )


def _axis(
    tx: Tx,
    incident: incidents.Incident | None,
    evidence: dict[str, Any],
    story_runs: Sequence[Summary],
    around: Neighbours,
) -> Axis:
    """From shortly before the first evidence until shortly after the end.

    Those margins stop short of an earlier or a later incident, whose readings are not this one's.
    """
    now = time.time()
    starts = [run.started_at for run in story_runs]
    ends = [run.ended_at or now for run in story_runs]
    if incident:
        starts.append(_first_sign(incident, evidence))
        ends.append(incident.closed_at or now)
    margin = max((max(ends) - min(starts)) / 10, 2)
    since, until = min(starts) - margin, min(max(ends) + margin, now)
    if around.earlier and around.earlier.closed_at:
        since = max(since, min(around.earlier.closed_at, *starts))
    if around.later:
        next_sign = _first_sign(around.later, incidents.evidence(tx, around.later.id))
        until = min(until, max(next_sign - 0.001, *ends))
    return Axis(since, max(until, since + 0.001))


def _first_sign(incident: incidents.Incident, evidence: dict[str, Any]) -> float:
    facts = [*evidence.get("events", []), *evidence.get("samples", [])]
    return min([incident.opened_at, *(float(fact["time"]) for fact in facts)])


def _group_repeats(events: Sequence[Event]) -> list[Entry]:
    """One entry for each distinct event, with a count of its repeats."""
    alike: dict[tuple[object, ...], Entry] = {}
    for event in events:
        key = (event.node, event.source, event.id, event.message or event.params)
        entry = alike.setdefault(key, Entry(event.time, event=event, repeats=0))
        entry.repeats, entry.last_at = entry.repeats + 1, event.time
    return list(alike.values())


def _curves(
    tx: Tx, target: str, conditions: Conditions, evidence: dict[str, Any], axis: Axis
) -> list[Curve]:
    """Curves of the probes in `verify` and `trigger`, as the playbook was when the run began."""
    checks: dict[str, list[ProbeCheck]] = defaultdict(list)
    for tree in filter(None, (conditions.verify, conditions.trigger)):
        for check in tree.leaves(ProbeCheck):
            checks[check.probe.key].append(check)
    curves = []
    for key, readers in list(checks.items())[:CURVES_SHOWN]:
        points = browsing.thinned_samples(tx, target, key, axis.since, axis.until, POINTS)
        # Samples are pruned long before incidents are.
        kept = ((x["time"], x["value"]) for x in evidence.get("samples", []) if x["probe"] == key)
        pruned = {at: value for at, value in kept if not points or at < points[0][0]}
        limits, every = readers[0].limits, max(check.probe.every for check in readers)
        limit = limits.below if limits.above is None else limits.above
        curves.append(draw(probe_name(key), [*sorted(pruned.items()), *points], limit, axis, every))
    return curves
