"""A monitor feeds one unit's events, samples and alerts to a detector, and opens incidents."""

import logging
import threading
from collections.abc import Iterable, Sequence

from remediator.detect.conditions.events import MAX_AGE
from remediator.detect.detector import Detector
from remediator.detect.rule import Rule
from remediator.engine.controller import Controller
from remediator.engine.too_many_keys import open_or_fold
from remediator.model.alerts import Firing
from remediator.model.facts import Fact, Match
from remediator.model.notices import Notice
from remediator.model.text import one_line
from remediator.store import audit, controllers, facts, incidents, outbox
from remediator.store.database import StoreError, Tx, time_of
from remediator.watch.held_matches import Ask, HeldMatches, ask_at_once
from remediator.watch.recorder import WatchEnded

log = logging.getLogger(__name__)

# A trigger that held longer ago than this, while nobody was acting on it, opens no incident.
TOO_OLD = 15 * 60.0
# How long a monitor with nothing open or due goes without a tick.
IDLE_TICK = 5.0
# Other writers wait while these are stored.
MATCHES_AT_ONCE = 100
_NEVER = (0.0, 0.0)


class Monitor:
    def __init__(
        self,
        controller: Controller,
        lease: controllers.Lease,
        rules: list[Rule],
        ask: Ask = ask_at_once,
    ) -> None:
        self.lease, self.unit, self.rules = lease, lease.unit, rules
        self.nodes = sorted({node for rule in rules for node in rule.nodes})
        self.watched = sorted({x for rule in rules if rule.needs_watching for x in rule.nodes})
        """The nodes that need a session of their own. Alerts come without one."""
        self.takes_alerts = any(rule.takes_alerts for rule in rules)
        self.db = controller.db.fenced(self._require_lease)
        self.detector = Detector(rules)
        self._controller = controller
        self._lock = threading.Lock()
        self._matches: list[Match] = []
        self._held = HeldMatches(controller, self.db, self.unit, rules, ask)
        self._to_open: list[Match] = []
        self._open: set[str] = set()
        self._alerts: dict[tuple[int, str], Firing] = {}
        self._faulty: set[str] = set()
        self.idle_period = _NEVER
        """While the time is in this period, and no alert waits, a tick would do nothing."""

    def rules_of(self, node: str) -> list[Rule]:
        return [rule for rule in self.rules if node in rule.nodes]

    def restore_incident(self, incident: incidents.Incident) -> None:
        about = (incident.playbook, incident.target, incident.key)
        self.detector.hold(*about)
        if incident.closed_at is None:
            self._open.add(incident.id)
        else:
            self.detector.close(*about, incident.closed_at)

    def restore_fact(self, fact: Fact) -> None:
        self._keep_recent(self.detector.feed(fact))

    def _keep_recent(self, matches: list[Match]) -> None:
        for match in matches:
            if match.at > self.db.now() - TOO_OLD:
                self._matches.append(match)
            else:
                self._discard(match)

    def _discard(self, match: Match, at: float | None = None) -> None:
        self.detector.close(match.playbook, match.target, match.key, at or match.at, cooled=True)

    def _require_lease(self, tx: Tx) -> None:
        """Refuse to write without the lease: the new holder's detector would miss those facts."""
        if controllers.lease_of(tx, self.unit) != self.lease:
            raise WatchEnded

    def deliver(self, seen: Iterable[Fact]) -> None:
        """Feed the detector facts that a watcher has already stored through `self.db`."""
        with self._lock:
            try:
                for fact in seen:
                    self._matches += self.detector.feed(fact)
                self._open_incidents()
            finally:
                if self._is_busy():
                    self.idle_period = _NEVER

    def _is_busy(self) -> bool:
        return bool(self._open or self._matches or self._held or self._to_open or self._alerts)

    def tick(self, still_open: set[str], waiting: Sequence[Firing] = ()) -> None:
        """`waiting` is every alert about the unit that could open an incident."""
        now = self.db.now()
        # A monitor that is busy with a flood of events must not delay the other monitors.
        if not self._lock.acquire(blocking=False):
            return
        try:
            self.idle_period = _NEVER
            for id in sorted(self._open - still_open):
                with self.db.read() as tx:
                    incident = incidents.find(tx, id)
                if incident and incident.closed_at is not None:
                    self._open.remove(id)
                    about = (incident.playbook, incident.target, incident.key)
                    self.detector.close(*about, incident.closed_at)
                    self._forget_alerts(*about)
            self._take_alerts(waiting)
            self._matches += self.detector.tick(now)
            self._open_incidents()
            self._report_faults()
            if not self._is_busy():
                self.idle_period = (now, min(self.detector.next_due, now + IDLE_TICK))
        finally:
            self._lock.release()

    def _take_alerts(self, waiting: Sequence[Firing]) -> None:
        """An alert that waited too long for a controller counts only once it is delivered again."""
        before, self._alerts = self._alerts, {(x.seq, x.playbook): x for x in waiting}
        for id, firing in before.items():
            if self._alerts.get(id) != firing:
                self.detector.drop_alert(firing)
        new = [firing for id, firing in self._alerts.items() if before.get(id) != firing]
        self._keep_recent(self.detector.alerts(new))

    def _forget_alerts(self, *about: str) -> None:
        """An incident that did nothing may have let go of its alerts, which then count as new."""
        for id, firing in list(self._alerts.items()):
            if (firing.playbook, firing.target, firing.key) == about:
                self.detector.drop_alert(self._alerts.pop(id))

    def _report_faults(self) -> None:
        """Warn once for each playbook whose trigger fails, or it would seem that all is well."""
        for playbook, fault in self.detector.faults().items():
            if playbook not in self._faulty:
                title = f"{playbook} on {self.unit} cannot check an event against its trigger"
                lines = [one_line(fault, 1000)]
                with self._controller.db.write() as tx:
                    audit.append(tx, "events.left_out", f"{title}: {lines[0]}")
                    outbox.post(tx, Notice(title=title, lines=lines, severity="warning"))
                self._faulty.add(playbook)

    def _open_incidents(self) -> None:
        """Open incidents for the queued matches, which stay queued while the database is down."""
        try:
            self._to_open += self._held.hold(self._matches)
            self._matches.clear()
            faults, ignored = self._held.release()
            self._to_open += faults
            for match, reboot in ignored:
                self._discard(match, reboot.quiet_until)
            while self._to_open:
                matches = self._to_open[:MATCHES_AT_ONCE]
                with self.db.write() as tx:
                    ids = open_or_fold(tx, self._controller.site, matches)
                del self._to_open[: len(matches)]
                for match, id in zip(matches, ids, strict=True):
                    if id:
                        self._open.add(id)
                    else:
                        self._discard(match)
        except WatchEnded:
            self._to_open.clear()  # The lease's new holder finds them in the stored rows.
        except StoreError as error:
            log.warning("An incident on %s waits for the database: %s", self.unit, error.orig)


def restore(tx: Tx, monitors: list[Monitor]) -> None:
    """Rebuild the detectors from stored rows, in one pass for them all."""
    of_node = {node: monitor for monitor in monitors for node in monitor.nodes}
    rules = [rule for monitor in monitors for rule in monitor.rules]
    since = time_of(tx) - max(rule.horizon for rule in rules) - TOO_OLD
    # An event that is read late must not reopen an incident that has closed since it was written.
    closed_since = since - max(MAX_AGE, *(rule.cooldown for rule in rules))
    for incident in incidents.open_since(tx, closed_since):
        if monitor := of_node.get(incident.node):
            monitor.restore_incident(incident)
    for fact in facts.history(tx, since):
        if monitor := of_node.get(fact.node):
            monitor.restore_fact(fact)


def history_needed(rules: list[Rule]) -> float:
    """How many seconds of facts to keep, to rebuild detectors and recognise late duplicates."""
    return max((rule.horizon for rule in rules), default=0) + TOO_OLD + MAX_AGE
