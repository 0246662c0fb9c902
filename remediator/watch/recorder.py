"""Commits what was seen on one node, and tells people of whatever could not be seen."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from sqlalchemy.exc import SQLAlchemyError

from remediator.config.inventory import Inventory
from remediator.detect.conditions.events import MAX_AGE
from remediator.detect.rule import Rule
from remediator.model.facts import Event, Sample
from remediator.model.text import one_line
from remediator.remote.events import Batch, Bookmarks
from remediator.store import audit, facts, outbox, reboots
from remediator.store.database import Database, Tx
from remediator.store.facts import NodeHealth
from remediator.store.reboots import Reboot
from remediator.watch import reports
from remediator.watch.probe_health import ProbeHealth

log = logging.getLogger(__name__)

MAX_RATE = 10_000
"""The most events kept in a minute for each source and id, so one flood hides no other events."""
IDLE_WRITE_EVERY = 45.0
"""The fewest seconds between writes that only update when a node was last heard. Only one
transaction writes at a time, so a large idle fleet would otherwise delay fixes."""
SKEW_STEP = 1.0
"""A change of this many seconds in a node's clock skew is stored at once."""
_REMIND = 3600.0

T = TypeVar("T")


class WatchEnded(Exception):
    """The watcher was stopped before it could commit. Its stored bookmarks have not moved."""


class Recorder:
    def __init__(
        self,
        inventory: Inventory,
        node: str,
        db: Database,
        stopping: threading.Event,
        rules: Sequence[Rule] = (),
    ) -> None:
        entry = inventory.node(node)
        members = inventory.members(entry.cluster) if entry.cluster else []
        self._node = node
        self._unit = entry.unit
        self._peers = [member.name for member in members if member.name != node]
        self._way_in = inventory.node(entry.via) if entry.via else entry
        """The machine that is connected to: the node, or its gateway."""
        self._db = db
        self._stopping = stopping
        self._rates: dict[tuple[str, str, int], tuple[float, int]] = {}
        self._notified_at: dict[str, float] = {}
        self._stored: NodeHealth | None = None
        self._probes = ProbeHealth(node, rules, self._reboot_at)
        self._answering_since: float | None = None
        """None while the node is down. Its probes then fail too, which is not worth a notice."""

    def bookmarks(self) -> Bookmarks:
        return self._commit(lambda tx: facts.bookmarks(tx, self._node), small=True)

    def record_batch(self, batch: Batch) -> list[Event]:
        """Returns the events to act on."""
        now = self._db.now()
        self._answering_since = since = self._answering_since or now
        seen = NodeHealth(self._node, True, now, "", batch.unreadable, batch.computer, batch.skew)
        if not (batch.moved or batch.events or batch.gaps) and self._is_stored(seen, now):
            return []
        events, cut = self._limit_rate(batch.events)
        timely: list[Event] = []

        def record(tx: Tx) -> NodeHealth | None:
            # The last try was committed after all, and only its answer was lost.
            if timely and facts.has_event(tx, timely[0], held_by=self._node, unit=self._unit):
                return None
            before = self._health(tx)
            after = self._allowing_for_reboot(tx, before, seen, now)
            facts.set_health(tx, after)
            facts.set_bookmarks(tx, self._node, batch.bookmarks)
            new, late = facts.add_events(
                tx,
                self._assign_origins(tx, events, now),
                held_by=self._node,
                unit=self._unit,
                late_before=now - MAX_AGE,
            )
            losses = [reports.gap(self._node, gap) for gap in batch.gaps]
            if cut:
                losses.append(reports.flood(self._node, cut, MAX_RATE))
            if late:
                losses.append(reports.backlog(self._node, late, MAX_AGE))
            changes = reports.changes(before, after) + self._probes.after_answer(tx, since)
            self._announce(tx, changes, losses)
            timely[:] = new
            return after

        self._stored = self._commit(record, small=not (batch.events or batch.gaps))
        return timely

    def _reboot_at(self, tx: Tx, at: float) -> Reboot | None:
        under_way = reboots.under_way(tx, self._way_in.unit, at)
        return next((each for each in under_way if each.host == self._way_in.name), None)

    def _allowing_for_reboot(
        self, tx: Tx, before: NodeHealth, seen: NodeHealth, now: float
    ) -> NodeHealth:
        """A log that fails while Windows stops or starts is shown as trouble, with no notice."""
        new = sorted(seen.unreadable.keys() - before.unreadable.keys())
        if not (new and (reboot := self._reboot_at(tx, now))):
            return seen
        known = {log: why for log, why in seen.unreadable.items() if log not in new}
        return replace(seen, unreadable=known, trouble=reports.rebooting(reboot, new))

    def _is_stored(self, health: NodeHealth, now: float) -> bool:
        stored = self._stored
        return (
            stored is not None
            and 0 <= now - (stored.last_heard or 0) < IDLE_WRITE_EVERY
            and abs(health.skew - stored.skew) < SKEW_STEP
            and replace(health, last_heard=stored.last_heard, skew=stored.skew) == stored
        )

    def record_samples(self, samples: list[Sample]) -> None:
        ignored = self._probes.ignored

        def record(tx: Tx) -> None:
            self._probes.ignored = dict(ignored)  # An earlier try may have been rolled back.
            facts.add_samples(tx, samples)
            for sample in samples:
                self._announce(tx, self._probes.after_sample(tx, sample, self._answering_since), [])

        self._commit(record, small=True)

    def record_down(self, why: str, *, tried: bool = True) -> None:
        """Without `tried`, the node was held off because other nodes refused its password."""
        self._stored = self._answering_since = None

        def record(tx: Tx) -> None:
            before = self._health(tx)
            down = replace(before, up=False, tried=tried, trouble=one_line(why, 1000))
            self._change(tx, before, self._as_rebooting(tx, before) or down)

        self._commit(record, small=True)

    def record_dropped(self) -> None:
        """One failure does not make a node down, but is enough to show that its reboot began."""

        def record(tx: Tx) -> None:
            before = self._health(tx)
            if after := self._as_rebooting(tx, before):
                self._stored = None
                self._change(tx, before, after)

        self._commit(record, small=True)

    def _as_rebooting(self, tx: Tx, health: NodeHealth) -> NodeHealth | None:
        # People who were told that the node is down must also hear when it is back.
        if not (health.up or reports.is_rebooting(health)):
            return None
        reboot = reboots.keeping_away(tx, self._way_in.unit, self._way_in.name, self._db.now())
        return replace(health, up=False, trouble=reports.rebooting(reboot)) if reboot else None

    def _change(self, tx: Tx, before: NodeHealth, after: NodeHealth) -> None:
        if after != before:
            facts.set_health(tx, after)
            self._announce(tx, reports.changes(before, after), [])

    def _commit(self, work: Callable[[Tx], T], *, small: bool = False) -> T:
        """Retry until `work` commits. Meanwhile new events wait unread in the node's log."""
        pause = 0.5
        while True:
            notified_at = dict(self._notified_at)
            try:
                if small:
                    return self._db.write_in_group(work)
                with self._db.write() as tx:
                    return work(tx)
            except SQLAlchemyError as error:
                self._notified_at = notified_at
                log.warning(
                    "Cannot store what %s said; trying again: %s", self._node, error.args[0]
                )
            if self._stopping.wait(pause):
                raise WatchEnded
            pause = min(2 * pause, 10)

    def _health(self, tx: Tx) -> NodeHealth:
        return facts.node_health(tx, [self._node]).get(self._node) or NodeHealth(self._node)

    def _announce(
        self, tx: Tx, changes: list[reports.Announcement], losses: list[reports.Announcement]
    ) -> None:
        """Audit every report and post its notice. A loss that repeats gets one notice an hour."""
        for report in changes + losses:
            audit.append(tx, report.kind, report.summary, node=self._node, detail=report.detail)
        for report in changes:
            if not report.silent:
                outbox.post(tx, report.notice)
        for report in losses:
            if abs(self._db.now() - self._notified_at.get(report.notice.title, 0)) >= _REMIND:
                self._notified_at[report.notice.title] = self._db.now()
                outbox.post(tx, report.notice)

    def _limit_rate(self, events: list[Event]) -> tuple[list[Event], Counter[str]]:
        kept = []
        cut: Counter[str] = Counter()
        for event in events:
            kind = (event.log, event.source, event.id)
            began, count = self._rates.get(kind, (event.time, 0))
            if abs(event.time - began) >= 60:
                began, count = event.time, 0
            self._rates[kind] = (began, count + 1)
            if count < MAX_RATE:
                kept.append(event)
            else:
                cut[f"{event.source} {event.id}"] += 1
        return kept, cut

    def _assign_origins(self, tx: Tx, events: list[Event], now: float) -> list[Event]:
        """Assign each replicated event to the node that wrote it, as a copy may be read first."""
        if not events or not self._peers:
            return events
        peers = {name.casefold(): NodeHealth(name) for name in self._peers}
        for peer in facts.node_health(tx, self._peers).values():
            peers[(peer.computer or peer.name).casefold()] = peer

        def assigned(event: Event) -> Event:
            peer = peers.get(event.computer.partition(".")[0].casefold())
            if peer is None or event.raw_time is None:
                return event
            if abs(event.raw_time - peer.skew - event.time) <= 1 or peer.last_heard is None:
                return replace(event, node=peer.name)
            return replace(event, node=peer.name, time=min(event.raw_time - peer.skew, now))

        return [assigned(event) for event in events]
