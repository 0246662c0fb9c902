"""Keeps one ServiceNow ticket for each incident, with its audit records as work notes.

Each attempt reads the ticket and then makes at most one change, so a repeat finds what is done.
"""

import re

from remediator.approvals import links
from remediator.chats.base import DeliveryError
from remediator.chats.message import Message, paragraphs
from remediator.config.notify import ServiceNow
from remediator.config.settings import Settings
from remediator.model.base import sha256
from remediator.model.notices import Notice
from remediator.model.text import clip, one_line, printable
from remediator.notify import closing, routing
from remediator.notify.servicenow_api import NAME, NoSuchTicket, Table, Ticket
from remediator.notify.tracking import Delivery, Progress, Tracker
from remediator.store import audit, incidents, tracked
from remediator.store.database import Tx

RESOLVED, CLOSED, CANCELED = "6", "7", "8"
# The lengths of `short_description`, and of `description` and `close_notes`.
LONGEST_TITLE, LONGEST_TEXT = 160, 4000
# What follows `[code]` is shown as HTML, and `@[` begins a mention.
_MARKUP = re.compile(r"\[(?=/?code)|@(?=\[)", re.IGNORECASE)


class Tickets(Tracker):
    name = NAME
    test_result = "the logon works, and no ticket was made"

    def __init__(self, settings: ServiceNow) -> None:
        self._table = Table(settings)

    def post(self, message: Message, root: str | None) -> None:
        self._table.find("sys_id", "0" * 32)

    def post_unstored(self, notice: Notice, message: Message) -> None:
        """Only an incident gets a ticket."""

    def deliver(self, delivery: Delivery) -> Progress:
        route = delivery.address.id
        with delivery.db.read() as tx:
            if (incident := incidents.find(tx, delivery.notice.incident or "")) is None:
                return "skipped"
            row = tracked.find(tx, route, incident.id)
            # Read first, so that the ticket is never resolved ahead of a note that led to that.
            end = closing.of(tx, incident.id) if tracked.is_over(tx, incident.id, 0) else None
            record = tracked.next_note(tx, incident.id, row.noted or 0) if row else None
        # Entries for one instance can give each team's tickets their own fields.
        own = routing.entries_for(delivery.site, delivery.address, incident.node)[0].servicenow
        assert own
        if not (row and row.ticket):
            self._open(delivery, own, incident)
            return "more to send"
        try:
            if record:
                self._note(self._table.get(row.ticket), record, delivery.site.settings)
                with delivery.db.write() as tx:
                    tracked.store(tx, route, incident.id, noted=record["seq"])
                return "more to send"
            if not end or row.closed_at:
                return "sent"
            self._resolve(self._table.get(row.ticket), own, end)
            kind, summary = "ticket.closed", f"{row.number} is resolved"
        except NoSuchTicket as error:
            kind, summary = "ticket.lost", f"{row.number} is not updated: {error}"
        with delivery.db.write() as tx:
            tracked.close(tx, route, incident.id)
            audit.append(tx, kind, summary, node=incident.node, incident=incident.id)
        return "sent"

    def _open(self, delivery: Delivery, own: ServiceNow, incident: incidents.Incident) -> None:
        route = delivery.address.id
        with delivery.db.write() as tx:
            is_retry = tracked.find(tx, route, incident.id) is not None
            tracked.store(tx, route, incident.id, node=incident.node, notice=delivery.seq, noted=0)
            fields = own.fields | _new_ticket(tx, delivery.site.settings, incident)
        ticket = self._table.find("sys_id", fields["sys_id"])
        # In case the instance chose a sys_id of its own. This search can be slow on a large table.
        if ticket is None and is_retry:
            ticket = self._table.find("correlation_id", incident.id)
        ticket = ticket or self._table.create(fields)
        shown = {"number": ticket.number, "link": self._table.link(ticket)}
        with delivery.db.write() as tx:
            if shown in tracked.tickets_of(tx, incident.id):
                return
            tracked.store(tx, route, incident.id, ticket=ticket.id, **shown)
            summary = f"{ticket.number} is its ticket in {NAME}"
            about = {"node": incident.node, "incident": incident.id}
            audit.append(tx, "ticket.opened", summary, detail=shown, **about)

    def _note(self, ticket: Ticket, record: audit.Record, settings: Settings) -> None:
        # No text from a node can hold the hash, which is worked out afterwards.
        mark = f"audit record {record['seq']}, {record['hash'][:12]}"
        if mark in ticket.notes or ticket.state in (CLOSED, CANCELED):
            return
        lines = [record["summary"]]
        if record["kind"] == "run.ended":
            lines = [f"The run ended as {record['detail']['outcome']}.", *lines]
            lines += record["detail"]["next"]
        if record["kind"] == "approval.asked":
            link = links.page_for(settings, record["detail"]["approval"])
            lines += [f"Review and answer: {link}"] if link else []
        if record["detail"].get("needs_person"):
            lines.append("The ticket stays open until you resolve it, or a later run goes well.")
        heading = f"Remediator: {record['kind']} at {record['at']} ({mark})"
        self._table.update(ticket.id, {"work_notes": _text([heading], lines)})

    def _resolve(self, ticket: Ticket, own: ServiceNow, end: closing.Closing) -> None:
        if ticket.state in (RESOLVED, CLOSED, CANCELED):
            return
        code = own.fixed_code if end.fixed else own.other_code
        since = ["A later run of the same playbook has gone well."] if end.needs_person else []
        fields = {"state": RESOLVED, "close_code": code, "close_notes": _text(since, end.lines)}
        # ServiceNow answers 200 even if it has ignored a field that the account may not write.
        if self._table.update(ticket.id, fields | own.close_fields).state == ticket.state:
            raise DeliveryError(
                f"{NAME} did not resolve {ticket.number}; check the account's roles"
            )


def _new_ticket(tx: Tx, settings: Settings, incident: incidents.Incident) -> dict[str, str]:
    opened = [x["summary"] for x in audit.search(tx, incident=incident.id, kind="incident.opened")]
    details = links.page_for(settings, incident.id) or f"remediate show {incident.id}"
    evidence = [one_line(line) for line in incidents.evidence(tx, incident.id)["lines"]]
    return {
        # The table's primary key, so ServiceNow itself refuses a second ticket for the incident.
        "sys_id": sha256(f"remediator {incident.id}")[:32],
        "correlation_id": incident.id,
        "correlation_display": "Remediator",
        "short_description": one_line(_text([closing.subject(incident)]), LONGEST_TITLE),
        "description": _text(
            [f"Remediator opened the incident {incident.id}.", *opened, f"Details: {details}"],
            ["Evidence:", *evidence] if evidence else [],
        ),
    }


def _text(*parts: list[str]) -> str:
    """Later lines of each text are indented, so that a node's words cannot pass for ours."""
    lines = [["\n    ".join(printable(line).splitlines()) for line in part] for part in parts]
    return clip(_MARKUP.sub(r"\g<0> ", paragraphs(*lines)), LONGEST_TEXT)
