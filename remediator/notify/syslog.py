"""Forwards the audit log as RFC 5424 messages. All daemons share the position reached."""

import logging
import re
import socket
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import Row, insert, update

from remediator.model.base import canonical
from remediator.model.notices import Notice
from remediator.model.text import clip
from remediator.store import audit, chain, outbox
from remediator.store.database import Database, Tx
from remediator.store.forwarded import place_of
from remediator.store.tables import forwarded

log = logging.getLogger(__name__)

# Few enough datagrams for a receiver's buffer.
BATCH = {"udp": 40, "tcp": 500}
# What RFC 5424 asks every receiver to take, and what rsyslog takes by default.
LONGEST = {"udp": 2048, "tcp": 8000}
TIMEOUT = 5.0
LONGEST_WAIT = 30.0
REPORT_AFTER = 300.0
_CLAIM = 6 * TIMEOUT
_PRIORITY = 13 * 8 + 5  # The facility "log audit", and the severity "notice".


def forward(db: Database, receiver: str | None) -> None:
    """Send whatever is due, unless another daemon is doing so."""
    while receiver and _forward_batch(db, receiver):
        pass


def _forward_batch(db: Database, receiver: str) -> bool:
    """Send one batch. Returns whether more records may be due."""
    url = urlsplit(receiver)
    with db.read() as tx:
        seen = place_of(tx, receiver)
        if seen and (seen.seq >= audit.head(tx)[0] or _is_postponed(seen)):
            return False
    this = update(forwarded).filter_by(receiver=receiver)
    with db.write() as tx:
        place = place_of(tx, receiver)
        if place is None:
            tx.execute(insert(forwarded).values(receiver=receiver, seq=0, due_at=0))
            return True
        if place != seen:
            return False
        claim = time.time() + _CLAIM
        tx.execute(this.values(due_at=claim))
    with db.read() as tx:
        records = list(audit.search(tx, after=place.seq, first=BATCH[url.scheme]))
    ours = this.filter_by(due_at=claim)
    try:
        send = _send_udp if url.scheme == "udp" else _send_tcp
        send(url.hostname or "", url.port or 514, [message(x, url.scheme) for x in records])
    except OSError as error:
        with db.write() as tx:
            tx.execute(ours.values(_after_failure(tx, place, error.strerror or str(error))))
        return False
    with db.write() as tx:
        seq = records[-1]["seq"] if records else place.seq
        tx.execute(ours.values(seq=seq, due_at=0, failing_since=None, reported=False))
    if place.failing_since:
        log.info("%s takes audit records again.", receiver)
    return len(records) == BATCH[url.scheme]


def _is_postponed(place: Row[Any]) -> bool:
    # A `due_at` further ahead than this means that a clock was set back, so it is ignored.
    return bool(0 < place.due_at - time.time() <= 2 * _CLAIM)


def _after_failure(tx: Tx, place: Row[Any], cause: str) -> dict[str, Any]:
    now = time.time()
    since = place.failing_since or now
    text = f"Audit records wait for {place.receiver}: {cause}."
    if not place.failing_since:
        log.warning("%s", text)
    lasting = now - since >= REPORT_AFTER
    if lasting and not place.reported:
        audit.append(tx, "syslog.down", text)
        outbox.post(
            tx,
            Notice(title="The syslog receiver cannot be reached", lines=[text], severity="warning"),
        )
    due_at = now + min(now - since, LONGEST_WAIT)
    return {"due_at": due_at, "failing_since": since, "reported": lasting}


def message(record: chain.Record, scheme: str) -> bytes:
    host, kind = _field(socket.gethostname(), 255), _field(record["kind"], 32)
    header = f"<{_PRIORITY}>1 {_field(record['at'], 32)} {host} remediator - {kind} - "
    text = chain.line(record)
    if len(header + text) > LONGEST[scheme]:
        text = chain.line(record | {"detail": "[cut]", "summary": clip(record["summary"], 500)})
    if len(header + text) > LONGEST[scheme]:
        text = canonical({"seq": record["seq"], "hash": record["hash"], "detail": "[cut]"})
    return (header + text).encode("ascii")


def _field(text: str, limit: int) -> str:
    return re.sub("[^!-~]", "_", text)[:limit] or "-"


def _send_tcp(host: str, port: int, messages: list[bytes]) -> None:
    with socket.create_connection((host, port), TIMEOUT) as connection:
        connection.sendall(b"".join(b"%d %s" % (len(each), each) for each in messages))
        # Syslog has no acknowledgement, but a receiver closes its end once it has read everything.
        connection.shutdown(socket.SHUT_WR)
        if connection.recv(1):
            raise OSError("the port sent a reply, so it is not a syslog receiver")


def _send_udp(host: str, port: int, messages: list[bytes]) -> None:
    family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as connection:
        connection.settimeout(0.2)
        connection.connect(address)
        for each in messages:
            connection.send(each)
        # A closed port shows as an error on the next call. A timeout is the only sign of success.
        with suppress(TimeoutError):
            connection.recv(1)
