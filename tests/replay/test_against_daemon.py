"""What the daemon opened on the lab's cluster is what replay finds afterwards."""

from datetime import UTC, datetime

import pytest

from remediator.lab.parts.mail import ADDRESS_BOOK_TASK
from remediator.lab.world import Lab
from tests.harness import TestSite, until
from tests.replay.exports import START, Logged, counter_log, export

pytestmark = pytest.mark.slow

QUEUES = {"queue.local": "Local", "queue.remote": "Remote"}


def high_for(site, probe, seconds):
    times = [row.time for row in site.rows("samples", probe=probe) if (row.value or 0) > 100]
    return times and max(times) - min(times) > seconds


def export_events(site, server, format):
    """From the server's own log, which has its peer's events and those that nobody watched."""
    events = [
        Logged((x.time - START.timestamp()) / 60, x.source, x.id, x.params, x.message)._replace(
            computer=x.computer
        )
        for x in server.events["Application"].entries
    ]
    site.write(server.name, export(format, events))
    return site.folder / server.name


def export_samples(site, probe):
    rows = site.rows("samples", probe=probe)
    counter = rf"\\EXCH01\SMTP Server(_Total)\{QUEUES[probe]} Queue Length"
    readings = [
        (datetime.fromtimestamp(row.time, UTC), " " if row.value is None else row.value)
        for row in rows
    ]
    site.write(probe, counter_log([counter], readings))
    return site.folder / probe


def test_the_exports_and_the_history_give_the_incidents_that_the_daemon_opened(tmp_path):
    with Lab("2003-cluster") as lab:
        site = TestSite(tmp_path, lab.inventory())
        quick = {"groups": {"exchange": {"vars": {"backlog_for": "1s"}}}}
        site.write("inventory/groups.yaml", quick)
        with site.daemon():
            site.watched("EXCH01", "EXCH02")
            lab.mail.hold("local", backlog=300)
            # Neither opens anything: the task is another, and the remote queue is flat.
            lab.mail.log_blocked(ADDRESS_BOOK_TASK)
            lab.mail.log_lookup_failures()
            # The log keeps whole seconds, so the queue is given a clear lead on the events.
            until(lambda: high_for(site, "queue.local", 3))
            lab.mail.log_blocked()
            site.record("incident.opened")
            lab["EXCH01"].locks.start_backup()
            site.record("incident.opened", 2)
        files = [
            export_events(site, lab["EXCH01"], "2003 csv"),
            export_events(site, lab["EXCH02"], "2003 paste, stripped"),
            *(export_samples(site, probe) for probe in QUEUES),
        ]

    opened = {(row.playbook, row.node): row.matched_at for row in site.rows("incidents")}
    assert sorted(opened) == [("tracking-log-locked", "EXCH01"), ("tracking-stall", "EXCH01")]
    for source in ([*files, "--zone", "UTC", "--month-first"], ["--history"]):
        result = site.run("replay", *source, "--json").json
        found = {
            (each["playbook"], each["node"]): datetime.fromisoformat(each["at"]).timestamp()
            for each in result["incidents"]
        }
        # The daemon corrects for the node's clock, which an export cannot.
        assert (found, len(result["incidents"])) == (pytest.approx(opened, abs=3), 2)
        assert [miss["playbook"] for miss in result["near_misses"]] == ["mixed-mode-backlog"]
