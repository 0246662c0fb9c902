"""Keeps one PagerDuty alert for each incident, and resolves it when the incident closes.

PagerDuty opens a new alert for a trigger that comes after the resolve. So whether to trigger is
decided at each attempt, from how things stand then.
"""

import time

from apprise.plugins.pagerduty import NotifyPagerDuty

from remediator.chats.base import DeliveryError
from remediator.chats.message import Message, fitted, paragraphs
from remediator.model.base import sha256
from remediator.model.notices import SEVERITIES, Notice
from remediator.notify import closing, compose, routing
from remediator.notify.apprise_urls import Url
from remediator.notify.tracking import Delivery, Progress, Tracker
from remediator.store import incidents, tracked
from remediator.store.database import Tx

LONGEST_KEY = 255
LONGEST_DETAILS = 20_000


def is_pager(url: Url) -> bool:
    """A URL with its own `dedup=` asks for one alert for everything, and is left as it is."""
    return url.name == NotifyPagerDuty.service_name and not url.parts.get("dedup")


class Pager(Tracker):
    test_result = "a test alert was opened and resolved"

    def __init__(self, url: Url) -> None:
        self._url, self.name = url, url.name

    def deliver(self, delivery: Delivery) -> Progress:
        if delivery.notice.follow_up:
            return self._resolve_if_over(delivery)
        with delivery.db.write() as tx:
            subject = _subject(tx, delivery)
            if not _pages(tx, delivery, subject):
                return "skipped"
            # No end will ever be owed for a notice that is about no incident, run or topic.
            closed_at = None if delivery.subject else delivery.posted_at
            opened = {"node": delivery.notice.node, "notice": delivery.seq, "closed_at": closed_at}
            tracked.store(tx, delivery.address.id, subject, **opened)
        self._trigger(subject, delivery.message, delivery.notice.node)
        return "sent"

    def post_unstored(self, notice: Notice, message: Message) -> None:
        subject = notice.topic or _by_title(notice)
        if notice.ends_topic:
            self._resolve(subject)
        else:
            self._trigger(subject, message, notice.node)

    def post(self, message: Message, root: str | None) -> None:
        # The same key each time, so that a test which works resolves what a failed one left.
        self._trigger("test", message, None)
        try:
            self._resolve("test")
        except DeliveryError as error:
            raise DeliveryError(f"the test alert is still open: {error}") from None

    def _resolve_if_over(self, delivery: Delivery) -> Progress:
        with delivery.db.read() as tx:
            row = tracked.find(tx, delivery.address.id, delivery.subject or "")
            # A node can go down again while the resolve is waiting.
            if not (row and tracked.is_over(tx, row.subject, row.notice)):
                return "skipped"
        self._resolve(row.subject)
        with delivery.db.write() as tx:
            tracked.close(tx, row.route, row.subject)
        return "sent"

    def _trigger(self, subject: str, message: Message, node: str | None) -> None:
        own = self._url.parts
        short = fitted(message, _details, LONGEST_DETAILS)
        service = self._url.service(
            action="trigger",
            dedup=_key(subject),
            source=own.get("source") or node or "Remediator",
            click=own.get("click") or message.link,
            details={"details": _details(short)} | (own.get("details") or {}),
        )
        self._url.send(service, message.severity, body=short.title)

    def _resolve(self, subject: str) -> None:
        self._url.send(self._url.service(action="resolve", dedup=_key(subject)), "info", body="-")


def _subject(tx: Tx, delivery: Delivery) -> str:
    """A run can need a person after its incident has closed. It then pages by itself."""
    notice = delivery.notice
    incident = _closed_before(tx, delivery)
    if incident and notice.run and notice.severity == "critical":
        outlasted = notice.outcome and not closing.needs_person(tx, incident.id)
        if notice.run != incident.run or outlasted:
            return notice.run
    return delivery.subject or _by_title(notice)


def _pages(tx: Tx, delivery: Delivery, subject: str) -> bool:
    notice = delivery.notice
    if notice.ends_topic or compose.is_closed_request(tx, notice.approval):
        return False
    # The route also gets the less severe notices of an incident that it has been told of.
    entries = routing.entries_for(delivery.site, delivery.address, notice.node)
    lowest = min(SEVERITIES.index(each.severity) for each in entries)
    if SEVERITIES.index(notice.severity) < lowest and delivery.address.approver not in notice.to:
        return False
    row = tracked.find(tx, delivery.address.id, subject)
    if row and row.closed_at and subject == notice.incident:
        return False
    is_first = row is None or row.notice == delivery.seq
    if notice.severity == "info" and not (notice.incident and is_first):
        return False
    if not tracked.is_over(tx, subject, delivery.seq):
        return True
    # It is over. A page for it is still a record of what happened, unless it would come late.
    if not is_first or time.time() - delivery.posted_at > compose.LATE_AFTER:
        return False
    return not (notice.outcome or _closed_before(tx, delivery))


def _closed_before(tx: Tx, delivery: Delivery) -> incidents.Incident | None:
    """The notice's incident, if it had closed when the notice was posted."""
    found = incidents.find(tx, delivery.notice.incident or "")
    return found if found and found.closed_at and found.closed_at <= delivery.posted_at else None


def _by_title(notice: Notice) -> str:
    """Nothing says when such a trouble ends, but a repeat of it joins the alert that is open."""
    return f"notice-{sha256(notice.title)[:16]}"


def _key(subject: str) -> str:
    key = f"remediator-{subject}"
    return key if len(key) <= LONGEST_KEY else f"remediator-{sha256(subject)}"


def _details(message: Message) -> str:
    how = [f"{message.link_label}: {message.link}"] if message.link else []
    answer = [*message.standing, *how, *message.command]
    return paragraphs(message.lines, message.plan, answer, message.background, message.fine_print)
