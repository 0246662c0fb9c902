"""Reads the events, samples and alerts that the daemon stored into a recording."""

from contextlib import closing
from math import nan

from remediator.config.settings import Settings
from remediator.model.errors import UserError
from remediator.model.facts import Event
from remediator.replay.recording import Recording, Wanted
from remediator.store import alerts
from remediator.store.connect import connect
from remediator.store.facts import history


def read_history(settings: Settings, wanted: Wanted, since: float, until: float) -> Recording:
    if settings.database is None and not settings.state.is_dir():
        raise UserError(f"There is no history in {settings.state}: the daemon has not run here.")
    recording = Recording("Stored history", "database", stored=True)
    with closing(connect(settings)) as database, database.read() as tx:
        recording.alerts = alerts.first_heard_between(tx, since, until)
        for each in recording.alerts:
            recording.first = min(recording.first, each.first_heard)
            recording.last = max(recording.last, each.first_heard)
        for fact in history(tx, since, until):
            if isinstance(fact, Event):
                recording.records += 1
                recording.note_record(fact.node, fact.time)
                if wanted.names(fact.source, fact.id):
                    recording.events.append(fact)
            else:
                value = nan if fact.value is None else fact.value
                recording.add_reading((fact.node, fact.probe, fact.target), fact.time, value)
    return recording
