"""Decides when a trigger's probe counts as unreadable, and when that is over."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from remediator.detect.rule import Rule
from remediator.model.facts import Sample
from remediator.model.text import one_line
from remediator.remote.fleet import OWNER, PROBE_TIMEOUT
from remediator.store import audit, facts, outbox, unreadable_probes
from remediator.store.database import Database, Tx, time_of
from remediator.store.reboots import Reboot
from remediator.store.unreadable_probes import UnreadableProbe
from remediator.watch import reports

FAILURES_UNTIL_UNREADABLE = 3
"""One failed reading is not worth waking anybody for."""
_OWNER = OWNER.key


def _needs(node: str, rules: Iterable[Rule]) -> dict[tuple[str, str], set[str]]:
    """By target and probe, the playbooks that need a node's readings."""
    needs = defaultdict(set)
    for rule in rules:
        for probe in rule.probes:
            needs[rule.target, probe.key].add(rule.playbook.name)
            if rule.target != node:
                needs[node, _OWNER].add(rule.playbook.name)
    return dict(needs)


class ProbeHealth:
    """Judges the probes of one node. Each method returns what people must be told."""

    def __init__(
        self, node: str, rules: Sequence[Rule], reboot_at: Callable[[Tx, float], Reboot | None]
    ) -> None:
        self._node, self._reboot_at = node, reboot_at
        self.ignored: dict[tuple[str, str], str] = {}
        """By target and probe, the last reboot during which it was found unreadable."""
        self._needs = _needs(node, rules)
        intervals = [probe.every for x in rules if x.target != node for probe in x.probes]
        self._owner_every = min(intervals, default=0)
        """How often `cluster.owner` is read, or 0 if no cluster's probe needs it."""
        self._owner_lapse = 2 * self._owner_every + PROBE_TIMEOUT
        """A member records only its failures to read `cluster.owner`. If it has recorded none for
        this many seconds, a reading has succeeded."""

    def after_sample(
        self, tx: Tx, sample: Sample, answering_since: float | None
    ) -> list[reports.Announcement]:
        """`sample` is already stored. Only failures since `answering_since` count."""
        if sample.value is not None:
            # A cluster's probe is read only after `cluster.owner` was.
            owner = self._clear(tx, self._node, _OWNER) if sample.target != self._node else []
            return owner + self._clear(tx, sample.target, sample.probe)
        playbooks = self._needs.get((sample.target, sample.probe))
        if answering_since is None or not playbooks:
            return []
        told = unreadable_probes.find(tx, sample.target, sample.probe)
        since = told.since if told else self._failing_since(tx, sample, answering_since)
        if since is None:
            return []
        why, now = one_line(sample.detail, 1000), time_of(tx)
        row = UnreadableProbe(
            sample.target, sample.probe, self._node, sorted(playbooks), why, since, now
        )
        if not told and (reboot := self._reboot_at(tx, sample.time)):
            return self._ignore(row, reboot)
        unreadable_probes.put(tx, row)
        return [] if told else [reports.probe_unreadable(row)]

    def _ignore(self, row: UnreadableProbe, reboot: Reboot) -> list[reports.Announcement]:
        is_new = self.ignored.get((row.target, row.probe)) != reboot.id
        self.ignored[row.target, row.probe] = reboot.id
        return [reports.probe_ignored(row, reboot)] if is_new else []

    def after_answer(self, tx: Tx, answering_since: float) -> list[reports.Announcement]:
        if self._owner_every and (row := unreadable_probes.find(tx, self._node, _OWNER)):
            quiet_for = time_of(tx) - max(row.failed_at, answering_since)
            if quiet_for > self._owner_lapse:
                return [_end(tx, row)]
        return []

    def _failing_since(self, tx: Tx, sample: Sample, since: float) -> float | None:
        """None unless enough of the latest readings have failed, all on this node."""
        if sample.probe == _OWNER and self._owner_every:
            return self._owner_failing_since(tx, max(since, sample.time - 2 * self._owner_lapse))
        last = facts.last_samples(tx, sample.target, sample.probe, since, FAILURES_UNTIL_UNREADABLE)
        failed = [x.time for x in last if x.value is None and x.node == self._node]
        return min(failed) if len(failed) == FAILURES_UNTIL_UNREADABLE else None

    def _owner_failing_since(self, tx: Tx, since: float) -> float | None:
        recent = facts.samples(tx, self._node, since)
        failed = [x.time for x in recent if x.probe == _OWNER and x.value is None]
        # It is read before each of the cluster's probes, so one bad moment fails it several times.
        rounds = {round((at - failed[0]) / self._owner_every) for at in failed}
        return failed[0] if len(rounds) >= FAILURES_UNTIL_UNREADABLE else None

    def _clear(self, tx: Tx, target: str, probe: str) -> list[reports.Announcement]:
        row = unreadable_probes.find(tx, target, probe)
        return [_end(tx, row)] if row else []


def end_unneeded(db: Database, rules: Iterable[Rule]) -> None:
    """End the reports of probes that none of the site's `rules` needs.

    A watcher cannot do this, because a node that has lost its last rule has no watcher.
    """
    with db.read() as tx:
        nodes = {row.node for row in unreadable_probes.every(tx)}
    if not nodes:
        return
    needed = {
        (node, *reading)
        for rule in rules
        for node in nodes.intersection(rule.nodes)
        for reading in _needs(node, [rule])
    }
    with db.write() as tx:
        for row in unreadable_probes.every(tx):
            if row.node in nodes and (row.node, row.target, row.probe) not in needed:
                report = _end(tx, row)
                audit.append(tx, report.kind, report.summary, node=row.node, detail=report.detail)
                outbox.post(tx, report.notice)


def _end(tx: Tx, row: UnreadableProbe) -> reports.Announcement:
    unreadable_probes.remove(tx, row)
    return reports.probe_readable(row)
