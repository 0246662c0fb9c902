"""From a match to an incident and its run."""

import time
from dataclasses import asdict
from itertools import groupby

from sqlalchemy import insert

from remediator.config.site import Site
from remediator.ladder import rulings
from remediator.ladder.guards import Pause
from remediator.ladder.spec import Cause, spec_for
from remediator.model.facts import Event, Match, Sample, probe_name
from remediator.model.text import one_line
from remediator.model.times import format_duration, iso
from remediator.store import audit, incidents, pauses, runs, tables
from remediator.store.database import Tx, new_id


def open_incident(tx: Tx, site: Site, match: Match) -> tuple[str, str | None]:
    """The incident's id, and its run's if the incident is new."""
    latest = incidents.latest_alike(tx, match.playbook, match.target, match.key)
    # Another controller, or this one before a restart, may have seen the same evidence.
    if latest and (latest.closed_at is None or latest.matched_at >= match.at):
        return latest.id, None
    events = match.events[-rulings.EVENTS_KEPT :]
    lines = [*_readings(match.samples), *map(event_line, reversed(events))]
    cause = rulings.cause_of(match, new_id("i"), time.time(), lines)
    evidence = {
        "lines": cause.evidence,
        "events": list(map(asdict, events)),
        "samples": list(map(asdict, match.samples)),
    }
    about = {"playbook": match.playbook, "target": match.target, "key": match.key}
    tx.execute(
        insert(tables.incidents).values(
            **about,
            id=cause.id,
            node=match.node,
            scheduled=match.scheduled,
            evidence=evidence,
            matched_at=match.at,
            opened_at=cause.opened_at,
        )
    )
    summary = site.playbook(match.playbook).summary
    audit.append(
        tx,
        "incident.opened",
        f"{match.playbook} on {match.target}{f': {summary}' if summary else ''}",
        node=match.node,
        incident=cause.id,
        detail=about | {"evidence": cause.evidence},
    )
    _trip_breaker_if_due(tx, site)
    return cause.id, start_run(tx, site, match.playbook, match.node, cause)


def start_run(tx: Tx, site: Site, name: str, node_name: str, cause: Cause) -> str:
    playbook, node = site.playbook(name), site.inventory.node(node_name)
    members = site.inventory.members(site.inventory.target(node, playbook.scope))
    acts = site.settings.policy.acts(name, members)
    fields = {"id": new_id("r"), "kind": "incident", "incident": cause, "dry_run": not acts}
    spec = spec_for(site, playbook, node, given={}, **fields)
    runs.create(tx, spec)
    incidents.change(tx, cause.id, outcome=None)
    return spec.id


def _trip_breaker_if_due(tx: Tx, site: Site) -> None:
    breaker = site.settings.guards.breaker
    since = max(time.time() - breaker.within, pauses.breaker_reset_at(tx))
    firing = len(incidents.targets_since(tx, since))
    if firing < breaker.min or any(pause.breaker for pause in pauses.in_force(tx)):
        return
    fleet = len({node.cluster or node.name for node in site.inventory.nodes.values()})
    if firing >= breaker.share * fleet:
        why = (
            f"incidents opened on {firing} nodes or clusters within"
            f" {format_duration(breaker.within)}, which suggests one cause behind them all"
        )
        pauses.add(tx, Pause("daemon", why, breaker=True))


def event_line(event: Event) -> str:
    text = event.message or " | ".join(event.params)
    where = event.computer or event.node
    return one_line(f"{iso(event.time)} {where} {event.source} {event.id}: {text}")


def _readings(samples: tuple[Sample, ...]) -> list[str]:
    lines = []
    known = sorted((x for x in samples if x.value is not None), key=lambda x: (x.probe, x.time))
    for probe, group in groupby(known, key=lambda sample: sample.probe):
        readings = list(group)
        first, last = readings[0], readings[-1]
        line = f"{probe_name(probe)} on {last.node} read {last.value:,g} at {iso(last.time)}"
        if first.time < last.time:
            line += f", and {first.value:,g} {format_duration(last.time - first.time)} earlier"
        lines.append(line)
    return lines
