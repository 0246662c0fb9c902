"""The promises about alerts, judged by the faults that the monitoring really saw."""

from collections import Counter

_IN_AN_INCIDENT = """
SELECT key FROM alert_matches JOIN alerts ON seq = alert
WHERE resolution_heard IS NULL AND incident IS NOT NULL
"""
_OF_ALARMS = "FROM incidents WHERE key LIKE 'alarm%'"


class AlertChecks:
    def __init__(self, checks):
        self.checks, self.sql, self.world = checks, checks.sql, checks.world

    def _key_of(self, incident):
        return self.sql("SELECT key FROM incidents WHERE id = ?", incident)[0][0]

    def _episodes(self, key):
        return [x for x in self.world.monitoring.episodes if x.key == key]

    def recorded(self, record):
        if record.playbook != "alarm":
            return
        if all(x.end_acknowledged for x in self._episodes(self._key_of(record.incident))):
            self.checks.fail("not withdrawn", f"{record.id} was for an alert that had resolved")

    def change_is_applied(self, work):
        if work.record.playbook == "alarm":
            self.world.monitoring.change_is_applied(self._key_of(work.record.incident))

    def tidy_up(self):
        """People fix what they have been told of, and N2 may have left the inventory."""
        told = {key for (key,) in self.sql(_IN_AN_INCIDENT)}
        for episode in self.world.monitoring.firing():
            if episode.key in told or episode.node == "N2":
                self.world.monitoring.end(episode)

    def unfinished(self):
        monitoring = self.world.monitoring
        left = [f"{x.key} fires, and is in no incident" for x in monitoring.firing()]
        left += ["a delivery has not been acknowledged"] * bool(monitoring.unacknowledged)
        still_open = self.sql(f"SELECT id {_OF_ALARMS} AND closed_at IS NULL")
        return left + [f"{id} is still open, and its alert has resolved" for (id,) in still_open]

    def at_the_end(self):
        fail, monitoring = self.checks.fail, self.world.monitoring
        for episode in monitoring.firing():
            fail("alert lost", f"{episode.key} opened no incident")
        faults = Counter(x.key for x in monitoring.episodes if not x.stale)
        for key in Counter(key for (key,) in self.sql(f"SELECT key {_OF_ALARMS}")) - faults:
            fail("alert counted twice", f"{key} has more incidents than fresh faults")
        fixed = "SELECT id, incident, reason FROM runs WHERE playbook = 'alarm' AND outcome = ?"
        for run, incident, reason in self.sql(fixed, "resolved"):
            changed = min(
                x.then.clock for x in self.checks.records.values() if x.incident == incident
            )
            ends = [x.ended or 0 for x in self._episodes(self._key_of(incident))]
            if max(ends) < changed - 2 or "not measured" not in reason:
                fail("falsely verified", f"{run}: {reason}")
