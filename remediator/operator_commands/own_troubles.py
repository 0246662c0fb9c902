"""What is wrong with Remediator itself, as far as it can be seen from outside the daemon.

The details may name any team's nodes and files, so they are only for those who view the whole site.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from sqlalchemy import func, select

from remediator.config.settings import Settings
from remediator.config.site import Site
from remediator.model.grant import Grant
from remediator.model.text import counted
from remediator.model.times import iso
from remediator.notify import routing
from remediator.store import (
    alerts,
    audit,
    controllers,
    disk,
    forwarded,
    liveness,
    outbox,
    site_loads,
    tables,
)
from remediator.store.database import Tx, time_of

FAILING_JOBS = "daemon.jobs"
"""The kind of audit record in which a daemon lists its jobs that keep failing."""
LOST_ALERTS_SHOWN_FOR = 86400.0
"""Nothing says that a sender has been mended, and a loss at night should be seen in the morning."""
_RECORDS_READ = 50
_DETAILS = 10
_WITHHELD = "Someone who views the whole site sees why."


class Concern(NamedTuple):
    """One reason why all is not quiet."""

    kind: str
    severity: Literal["fault", "warning", "activity"]
    title: str
    details: Sequence[str] = ()
    """Empty if `status` and the overview have a list of their own for it."""


class Daemons(NamedTuple):
    working: list[str]
    """Those with a fresh heartbeat."""
    running: bool


def daemons_of(tx: Tx, settings: Settings) -> Daemons:
    working = controllers.daemons(tx)
    return Daemons(working, bool(working) or liveness.daemon_holds_lock(settings.state))


def of_daemon(tx: Tx, settings: Settings, grant: Grant, daemons: Daemons) -> Iterator[Concern]:
    """What keeps the daemon from its work."""
    if shortage := disk.shortage(settings):
        how = "full" if disk.is_full(settings) else "nearly full"
        yield Concern("disk", "fault", f"Remediator's disk is {how}", [shortage])
    if daemons.running and not daemons.working:
        stuck = (
            "The daemon has not written to the database lately, so it opens no incident and"
            " begins no change." + ("" if disk.is_full(settings) else " Its log says why.")
        )
        yield Concern("daemon", "fault", "The daemon is not working", [stuck])
    latest = {x["detail"].get("daemon"): x["detail"] for x in _latest(tx, FAILING_JOBS, 100)}
    failing = [
        f"{id}: {x}" for id in daemons.working for x in latest.get(id, {}).get("failing", ())
    ]
    if failing:
        title = "A part of the daemon keeps failing"
        details = failing if grant.is_whole_site else [f"{title}. {_WITHHELD}"]
        yield Concern("jobs", "fault", title, details)


def of_stopped_daemons(tx: Tx, daemons: Daemons) -> Iterator[Concern]:
    if not daemons.running:
        what = "Nothing is watched, fixed or put back until `remediate daemon` runs."
        yield Concern("daemon", "fault", "No daemon is running", [what])
    elif daemons.working and (silent := controllers.silent_daemons(tx)):
        what = "has stopped, or cannot reach the database. The others do its work."
        details = [f"{id} {what}" for id in silent]
        yield Concern("controller", "warning", "A controller has gone silent", details)


def refused_edit(tx: Tx, grant: Grant | None) -> Concern | None:
    """It stands until each running daemon that refused an edit has loaded a good version."""
    if not (refusals := site_loads.refusals(tx)):
        return None
    details = ["The last good version keeps running, until the files are mended."]
    if not (grant and grant.is_whole_site):
        details = [f"{details[0]} {_WITHHELD}"]
    else:
        faults = [line for each in refusals for line in each.error.splitlines()]
        details += _few(list(dict.fromkeys(faults)))
        if len(controllers.daemons(tx)) > 1:
            details.append(f"It was refused by {', '.join(x.controller for x in refusals)}.")
    return Concern("refused_edit", "fault", "An edit of the site was not loaded", details)


def of_connections(tx: Tx, site: Site, grant: Grant) -> Iterator[Concern]:
    """Trouble with the systems that Remediator tells, or hears from."""
    settings = site.settings
    imports = [each.trouble.text for each in site.imports if each.trouble]
    found = (
        ("notices", "Notices cannot be sent", _unsent_notices(tx, settings)),
        ("chat", "Answers in a chat are not being heard", _lost_chats(tx)),
        ("alerts", "Alerts were lost in the last day", _recent(tx, "alert.lost")),
        ("imports", "An imported list of nodes was not updated", imports),
        ("syslog", "Audit records cannot be sent to syslog", _syslog(tx, settings)),
        ("audit", "The audit log fails its check", _broken_log(tx, settings)),
    )
    for kind, title, details in found:
        if details:
            shown = _few(details) if grant.is_whole_site else [_WITHHELD]
            yield Concern(kind, "warning", title, shown)
    if missed := _recent(tx, alerts.MISSED, grant):
        yield Concern("missed_alerts", "warning", "Alerts were not acted on in time", _few(missed))


def _unsent_notices(tx: Tx, settings: Settings) -> list[str]:
    labels = {each.id: each.label for each in reversed(routing.addresses(settings))}
    if not (failing := outbox.failing_routes(tx, labels)):
        return []
    said = [record["summary"] for record in reversed(_latest(tx, "notice.failed"))]
    return [
        next((x for x in said if f" {label}, and " in x), f"Notices to {label} keep failing.")
        for label in (labels[route] for route in failing)
    ]


def _lost_chats(tx: Tx) -> list[str]:
    """A load of the site may replace a chat's connection, and no record says that it is back."""
    lost = _latest(tx, "chat.down", after=_last_seq(tx, "site.loaded"))
    back = _latest(tx, "chat.up", after=lost[0]["seq"]) if lost else []
    # Both kinds begin with "Answers in NAME".
    latest = {x["summary"].split()[2]: x for x in sorted(lost + back, key=lambda x: x["seq"])}
    return [record["summary"] for record in latest.values() if record["kind"] == "chat.down"]


def _syslog(tx: Tx, settings: Settings) -> list[str]:
    place = forwarded.place_of(tx, settings.audit.syslog) if settings.audit.syslog else None
    if not (place and place.failing_since):
        return []
    return [f"{place.receiver} has not been reached since {iso(place.failing_since)}."]


def _broken_log(tx: Tx, settings: Settings) -> list[str]:
    """Only pruning checks the log by itself, and it does not go on until the log is whole."""
    if settings.retention.audit is None:
        return []
    broken = _latest(tx, "audit.broken", 1, after=_last_seq(tx, "audit.pruned"))
    return [f"{record['summary']} Run `remediate audit verify`." for record in broken]


def _recent(tx: Tx, kind: str, grant: Grant | None = None) -> list[str]:
    """The summaries of the last day's records, newest first and each once."""
    since = iso(time_of(tx) - LOST_ALERTS_SHOWN_FOR, "milliseconds")
    records = [x for x in reversed(_latest(tx, kind)) if x["at"] >= since]
    theirs = (x for x in records if grant is None or grant.covers(x["node"], None))
    return list(dict.fromkeys(record["summary"] for record in theirs))


def _latest(
    tx: Tx, kind: str, most: int = _RECORDS_READ, after: int | None = None
) -> list[audit.Record]:
    return list(audit.search(tx, kind=kind, last=most, after=after))


def _last_seq(tx: Tx, kind: str) -> int:
    # Not by `audit.search`, because the record of a load holds an outline of the whole site.
    return tx.scalar(select(func.max(tables.audit.c.seq)).filter_by(kind=kind)) or 0


def _few(lines: list[str]) -> list[str]:
    if len(lines) <= _DETAILS:
        return lines
    return [*lines[:_DETAILS], f"That leaves out {counted(len(lines) - _DETAILS, 'more line')}."]
