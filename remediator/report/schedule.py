"""Mails each of the site's `reports` once for each time of its schedule, whichever daemon looks."""

from datetime import datetime
from math import floor
from secrets import token_hex
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import update

from remediator.config.reports import MailedReport
from remediator.config.site import Site
from remediator.model.base import canonical, sha256
from remediator.model.errors import UserError
from remediator.model.notices import Notice
from remediator.model.times import iso
from remediator.report import mail, summary
from remediator.store import audit, outbox
from remediator.store.database import Database, Tx, time_of
from remediator.store.rows import Rows
from remediator.store.tables.reporting import mailed_reports

CLAIM = 600.0
"""Seconds after which a daemon that began to send, and has not said how it went, counts as dead."""
SHORTEST_WAIT, LONGEST_WAIT = 30.0, 3600.0


class Progress(NamedTuple):
    id: str
    due_at: float
    sent_to: list[str]
    try_at: float | None
    failing_since: float | None


_ROWS = Rows(mailed_reports, Progress)


def mail_those_due(db: Database, site: Site) -> None:
    for name, wanted in site.settings.reports.items():
        id = canonical([name, wanted.schedule, wanted.zone])
        with db.read() as tx:
            seen = _ROWS.find(tx, id=id)
        if seen and not _to_send(wanted, seen, db.now()):
            continue
        with db.write() as tx:
            claimed = _claim(tx, wanted, id)
        if claimed:
            mail_id = sha256(canonical([id, claimed.due_at, wanted.group]))[:32]
            since = claimed.due_at - _length(wanted, claimed.due_at)
            title = f"Remediator report {name}"
            sent = _send(db, site, wanted, since, title, mail_id, claimed.sent_to)
            with db.write() as tx:
                _settle(tx, name, claimed, sent)


def mail_now(db: Database, site: Site, name: str, actor: str) -> mail.Sent:
    """Send a trial, which is as long as the last report. It has no effect on the schedule."""
    wanted, now = site.settings.reports[name], db.now()
    since = now - _length(wanted, _latest(wanted, now))
    sent = _send(db, site, wanted, since, f"Remediator report {name} (a trial)", token_hex(), [])
    if sent.to:
        with db.write() as tx:
            _record(tx, name, sent, None, actor)
    return sent


def _latest(wanted: MailedReport, now: float) -> float:
    """The schedule's last time that is not after `now`."""
    from croniter import croniter  # Slow to import, and most sites have no schedule.

    start = datetime.fromtimestamp(floor(now) + 1, ZoneInfo(wanted.zone))
    return croniter(wanted.schedule, start).get_prev(float)


def _length(wanted: MailedReport, due_at: float) -> float:
    return wanted.since or due_at - _latest(wanted, due_at - 1)


def _to_send(wanted: MailedReport, progress: Progress, now: float) -> Progress | None:
    """What is to be sent now. Only the latest time counts, so a long stop ends with one mail."""
    # Compared as the zone's clocks show them, since an hour comes twice when summer time ends.
    due_at, zone = _latest(wanted, now), ZoneInfo(wanted.zone)
    if datetime.fromtimestamp(due_at, zone) > datetime.fromtimestamp(progress.due_at, zone):
        progress = progress._replace(due_at=due_at, sent_to=[], try_at=progress.try_at or now)
    if progress.try_at is None:
        return None
    # A `try_at` further ahead than any wait means that a clock was set back, so it is ignored.
    return None if 0 < progress.try_at - now <= 2 * LONGEST_WAIT else progress


def _claim(tx: Tx, wanted: MailedReport, id: str) -> Progress | None:
    now = time_of(tx)
    if (progress := _ROWS.find(tx, id=id)) is None:
        _ROWS.add(tx, id=id, due_at=now, sent_to=[])
        return None
    if (due := _to_send(wanted, progress, now)) is None:
        return None
    _ROWS.change(tx, id, due_at=due.due_at, sent_to=due.sent_to, try_at=now + CLAIM)
    return due._replace(try_at=now + CLAIM)


def _send(
    db: Database,
    site: Site,
    wanted: MailedReport,
    since: float,
    title: str,
    id: str,
    but: list[str],
) -> mail.Sent:
    try:
        with db.read() as tx:
            report = summary.build(tx, site, max(since, 0), group=wanted.group)
    except UserError as error:
        return mail.Sent(trouble=str(error).rstrip("."))
    return mail.send(wanted, mail.compose(site.settings, report, title, id), but)


def _settle(tx: Tx, name: str, claimed: Progress, sent: mail.Sent) -> None:
    now, try_at, failing_since = time_of(tx), None, None
    if sent.to:
        _record(tx, name, sent, claimed.due_at, "daemon")
    if sent.trouble:
        failing_since = claimed.failing_since or now
        wait = min(max(now - failing_since, SHORTEST_WAIT), LONGEST_WAIT)
        # Trying a refused password more often could lock the account.
        try_at = now + (LONGEST_WAIT if sent.password_refused else wait)
        if claimed.failing_since is None:
            _report_failure(tx, name, sent)
    ours = update(mailed_reports).filter_by(id=claimed.id, try_at=claimed.try_at)
    sent_to = [*claimed.sent_to, *sent.to]
    tx.execute(ours.values(sent_to=sent_to, try_at=try_at, failing_since=failing_since))


def _record(tx: Tx, name: str, sent: mail.Sent, due_at: float | None, actor: str) -> None:
    which = f"The report {name}" if due_at else f"A trial of the report {name}"
    detail = {"report": name, "due_at": iso(due_at) if due_at else None, "to": sent.to}
    text = f"{which} is mailed to {', '.join(sent.to)}"
    audit.append(tx, "report.mailed", text, actor=actor, detail=detail)


def _report_failure(tx: Tx, name: str, sent: mail.Sent) -> None:
    title = f"The report {name} was not mailed{' to everyone' if sent.to else ''}"
    audit.append(tx, "report.failed", f"{title}: {sent.trouble}", detail={"report": name})
    lines = [
        f"The daemon will try again. The cause: {sent.trouble}.",
        f"To try it now: remediate report --mail {name}",
    ]
    outbox.post(tx, Notice(title=title, lines=lines, severity="warning"))
