"""Opens an incident for a trigger's match, and starts the incident's runs."""

from dataclasses import asdict, replace
from itertools import groupby

from remediator.config.site import Site
from remediator.detect.alerts import has_lapsed
from remediator.ladder import policy, state_machine
from remediator.ladder.pauses import Pause
from remediator.ladder.spec import Cause, Spec
from remediator.ladder.specs import spec_for
from remediator.model.alerts import Firing
from remediator.model.facts import Event, Match, Sample, probe_name
from remediator.model.text import one_line
from remediator.model.times import format_duration, iso
from remediator.store import alerts, audit, incidents, pauses, runs, tries, undos
from remediator.store.database import Tx, id_from, time_of


def known_incident(tx: Tx, match: Match) -> str | None:
    """The id of the incident that already covers this match, if there is one.

    Another controller, or this one before a restart, may have seen the same evidence.
    """
    latest = incidents.latest_alike(tx, match.playbook, match.target, match.key)
    # An alert is stored with its incident, so times are not needed to tell that it has none.
    seen = latest and latest.matched_at >= match.at and not match.alerts
    known = latest and (latest.closed_at is None or seen)
    return latest.id if latest and known else None


def as_it_stands(tx: Tx, site: Site, match: Match) -> Match | None:
    """The match without the alerts that have since resolved, grown stale or joined an incident.

    None if the trigger needed them, or a reload has removed the playbook or the node.
    """
    playbook, node = site.playbooks.get(match.playbook), site.inventory.find(match.node)
    if not (playbook and node):
        return None
    if not (match.alerts and playbook.trigger):
        return match
    waiting = alerts.waiting_for(tx, match.playbook, match.target, match.key)
    now = [replace(x.alert, resolved=x.seq not in waiting) for x in match.alerts]
    if has_lapsed(playbook.trigger, now, site.context([playbook], node)):
        return None
    return replace(match, alerts=tuple(x for x in match.alerts if x.seq in waiting))


def open_incident(tx: Tx, site: Site, match: Match) -> tuple[str, str | None]:
    """Returns the incident's id, and the id of its run if the incident is new."""
    if known := known_incident(tx, match):
        return known, None
    cause = add_incident(tx, site, match)
    _trip_breaker_if_due(tx, site, match.playbook)
    return cause.id, start_run(tx, site, match.playbook, match.node, cause)


def add_incident(tx: Tx, site: Site, match: Match) -> Cause:
    events = match.events[-policy.EVENTS_KEPT :]
    cause = policy.cause_of(match, id_from(tx, "i"), time_of(tx), evidence_of(match))
    about = {"playbook": match.playbook, "target": match.target, "key": match.key}
    incidents.add(
        tx,
        **about,
        id=cause.id,
        node=match.node,
        scheduled=match.scheduled,
        evidence={
            "lines": cause.evidence,
            "events": list(map(asdict, events)),
            "samples": list(map(asdict, match.samples)),
        },
        matched_at=match.at,
        began_at=min([x.time for x in events] + [x.time for x in match.samples], default=match.at),
        opened_at=cause.opened_at,
    )
    alerts.join(tx, **about, incident=cause.id)
    summary = site.playbook(match.playbook).summary
    audit.append(
        tx,
        "incident.opened",
        f"{match.playbook} on {match.target}{f': {summary}' if summary else ''}",
        node=match.node,
        incident=cause.id,
        detail=about | {"evidence": cause.evidence},
    )
    return cause


def start_run(tx: Tx, site: Site, name: str, node_name: str, cause: Cause) -> str:
    """Create a run for an incident. It begins where the incident's previous run stopped."""
    return _start(tx, _spec(site, name, node_name, cause, id_from(tx, "r")))


def _spec(site: Site, name: str, node_name: str, cause: Cause, id: str) -> Spec:
    playbook, node = site.playbook(name), site.inventory.node(node_name)
    fields = {"kind": "incident", "incident": cause, "dry_run": not site.acts(playbook, node)}
    return spec_for(site, playbook, node, given={}, id=id, **fields)


def _start(tx: Tx, spec: Spec) -> str:
    cause = spec.incident
    assert cause
    if earlier := runs.of_incident(tx, cause.id):
        last = max(earlier, key=lambda run: (not run.dry_run, run.started_at)).id
        state = state_machine.carried_over(
            runs.spec_of(tx, last), runs.progress(tx, last).state, spec
        )
        pending = any(undo.due_at for run in earlier for undo in undos.of_run(tx, run.id))
        state = state.model_copy(update={"undo_pending": pending})
        runs.create(tx, spec, state, after=earlier[-1].started_at)
        if state.touched:
            tries.go_on(tx, last, spec.id, state.rung)
    else:
        runs.create(tx, spec)
    incidents.change(tx, cause.id, run=spec.id, outcome=None)
    return spec.id


def start_again(tx: Tx, site: Site, incident: incidents.Incident) -> str:
    """Start a new run for an open incident, from the current version of its playbook."""
    return _start(tx, spec_again(tx, site, incident, id_from(tx, "r")))


def spec_again(tx: Tx, site: Site, incident: incidents.Incident, id: str) -> Spec:
    assert incident.run
    cause = runs.spec_of(tx, incident.run).incident
    assert cause
    # The cooldown is then judged from now.
    cause = cause.model_copy(update={"opened_at": time_of(tx)})
    node = site.inventory.find(incident.node) or site.inventory.members(incident.target)[0]
    return _spec(site, incident.playbook, node.name, cause, id)


def _trip_breaker_if_due(tx: Tx, site: Site, name: str) -> None:
    playbook = site.playbook(name)
    # First, so that the rest of a storm does not count all its incidents again for each new one.
    if not playbook.urgent or any(pause.breaker for pause in pauses.in_force(tx)):
        return
    breaker, inventory = site.settings.guards.breaker, site.inventory
    since = max(time_of(tx) - breaker.within, pauses.breaker_reset_at(tx))
    reports = {x.name for x in site.playbooks.values() if not x.urgent}
    firing = [each for each in incidents.firing_since(tx, since) if each[0] not in reports]
    everywhere = len({target for _, target in firing})
    if everywhere < breaker.min:
        return
    fleet, watched = inventory.unit_count, site.count_watched(playbook)
    own = sum(each == name for each, _ in firing)
    if everywhere >= breaker.share * fleet:
        what = f"incidents opened on {everywhere} nodes or clusters"
    elif own >= max(breaker.min, breaker.share * watched):
        what = (
            f"{name} opened incidents on {own} of the {watched} nodes or clusters that it watches"
        )
    else:
        return
    within = format_duration(breaker.within)
    why = f"{what} within {within}, which suggests one cause behind them all"
    pauses.add(tx, Pause("daemon", why, breaker=True))


def evidence_of(match: Match) -> list[str]:
    events = match.events[-policy.EVENTS_KEPT :]
    told = map(alert_line, match.alerts)
    return [*told, *_readings(match.samples), *map(event_line, reversed(events))]


def alert_line(firing: Firing) -> str:
    alert = firing.alert
    summary = f": {text}" if (text := alert.annotations.get("summary")) else ""
    return one_line(f"{iso(firing.began)} {alert.source} alert {alert}{summary}", 600)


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
            line += f" ({format_duration(last.time - first.time)} earlier it read {first.value:,g})"
        lines.append(line)
    return lines
