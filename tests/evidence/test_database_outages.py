"""What people see and can do while the database cannot be written."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from remediator.config.load import load_site
from remediator.daemon import health
from remediator.daemon.daemon import Daemon
from remediator.ladder.pauses import Pause
from remediator.operator_commands import local_runner
from remediator.store import controllers, disk, liveness, pauses, saved_pauses
from tests.evidence.receivers import web_server
from tests.harness import TestSite, node_entry, until
from tests.runs import playbooks

DOWN, BACK = "Remediator cannot write to its database", "Remediator can write to its database again"


@pytest.fixture(autouse=True)
def _soon(monkeypatch):
    monkeypatch.setattr(health, "LOOK_EVERY", 0.02)
    monkeypatch.setattr(health, "OUTAGE_AFTER", 1)
    monkeypatch.setattr(controllers, "BEAT", 0.1)


@pytest.fixture
def chat(site):
    with web_server() as server:
        site.set(notify=[{"url": f"json://127.0.0.1:{server.port}", "severity": "critical"}])
        yield server


def titles(chat):
    return [json.loads(body)["title"] for _, body in chat.heard]


@contextmanager
def refusing(site, change):
    """SQLite fails one kind of write, in every process."""
    with site.db.write() as tx:
        tx.exec_driver_sql(
            f"CREATE TRIGGER no BEFORE {change} BEGIN SELECT RAISE(FAIL, 'no room'); END"
        )
    try:
        yield
    finally:
        with site.db.write() as tx:
            tx.exec_driver_sql("DROP TRIGGER no")


def test_an_outage_is_told_until_the_route_takes_it_and_recorded_when_it_ends(site, chat):
    chat.status = 500
    with site.daemon():
        with refusing(site, "UPDATE ON controllers"):
            until(lambda: chat.heard[1:])
            chat.status = 200
            tries = len(chat.heard)
            until(lambda: chat.heard[tries:])
            assert site.records("daemon.outage") == []
        assert site.record("daemon.outage")["detail"]["cause"] == "no room"
        until(lambda: BACK in titles(chat))
    assert titles(chat)[tries:] == [DOWN, BACK]
    assert site.records("daemon.jobs") == []


def test_a_write_that_hangs_is_an_outage_too(site, chat):
    with site.daemon():
        with site.db.write():
            until(lambda: chat.heard)
        assert site.record("daemon.outage")["detail"]["cause"] == "it does not answer"


def test_a_daemon_that_cannot_write_is_not_taken_for_dead(site, monkeypatch):
    monkeypatch.setattr(controllers, "PRESUMED_DEAD", 0.5)
    with site.daemon(), refusing(site, "UPDATE ON controllers"):
        until(lambda: not site.run("status", "--json").json["daemons"])
        assert "Daemon: running, but not working" in site.run("status").out
        loaded = load_site(site.config)
        with local_runner.executor_for_command(
            loaded, site.db, pytest.fail, dry_run=False
        ) as start:
            assert start is None
    assert "Daemon: not running" in site.run("status").out


def test_a_daemon_waits_for_a_command_that_is_testing_its_lock(site, caplog):
    caplog.set_level("INFO")
    daemon = Daemon(site.config)
    with ThreadPoolExecutor(1) as thread:
        try:
            with liveness.state_lock(site.db, liveness.RUNNING):
                running = thread.submit(daemon.run)
                until(lambda: "Waiting for" in caplog.text or running.done())
            until(lambda: daemon.ready.is_set() or running.done())
        finally:
            daemon.stop()
        running.result()
    assert site.records("daemon.started")


def test_a_disk_that_is_nearly_full_is_told_of_once(site, monkeypatch):
    looks, free = [], disk.free
    monkeypatch.setattr(disk, "LOW", 10**18)
    monkeypatch.setattr(disk, "free", lambda settings: looks.append(1) or free(settings))
    with site.daemon():
        until(lambda: len(looks) > 10)
        assert "MB free" in site.run("status", "--json").json["trouble"][0]
    assert len(site.records("daemon.disk_low")) == len(site.notices()) == 1


def test_a_saved_pause_binds_before_the_database_has_it(endpoint, tmp_path):
    (tmp_path / "spool").mkdir()
    node = node_entry(endpoint, tmp_path / "receipts", vars={"folder": str(tmp_path / "spool")})
    site = TestSite(tmp_path, {"nodes": {"PRINT01": node}}, playbooks.manual())
    with refusing(site, "INSERT ON pauses"):
        assert site.run("pause", "--reason", "disk").code == 0
    assert playbooks.by_hand(site, "--yes").json["outcome"] == "blocked"
    assert (site.rows("pauses"), playbooks.marks(site)) == ([], 0)
    assert "are resumed" in site.run("resume").out
    assert (playbooks.by_hand(site, "--yes").code, playbooks.marks(site)) == (0, 1)
    with site.daemon():
        until(lambda: not saved_pauses.read(site.db.folder))
    assert (len(site.records("pause.set")), site.run("status", "--json").json["pauses"]) == (1, [])


def test_a_saved_pause_needs_no_new_space_and_one_that_is_spoilt_stops_everything(site):
    folder = site.db.folder
    saved_pauses.keep_spares(folder)
    spares = {(x.stat().st_ino, x.stat().st_size) for x in folder.glob("*.spare")}
    saved_pauses.save(folder, Pause("me", "\U0001f4be" * 9000, node="A"))
    [saved] = saved_pauses.read(folder)
    assert (saved.path.stat().st_ino, saved.path.stat().st_size) in spares
    saved.path.write_text("[")
    with site.db.read() as tx:
        assert [(x.node, x.until) for x in pauses.in_force(tx)] == [(None, None)]


@pytest.mark.system
def test_with_postgres_down_people_are_told_and_a_pause_waits_for_it(
    site, chat, postgres, monkeypatch
):
    # On a busy machine, one slow commit must not count as an outage of its own.
    monkeypatch.setattr(health, "OUTAGE_AFTER", 6)
    site.set(database=postgres.new_database())
    with site.daemon():
        postgres.stop()
        try:
            until(lambda: chat.heard)
            paused = site.run("pause")
            assert paused.code == 1 and "on every controller" in paused.out
        finally:
            postgres.start()
        site.record("pause.set")
        outage = site.record("daemon.outage")
        until(lambda: BACK in titles(chat))
    assert titles(chat) == [DOWN, BACK]
    assert postgres.password not in f"{chat.heard} {paused} {outage}"


@pytest.mark.system
def test_on_postgres_a_command_gives_a_silent_daemon_time_to_write(site, postgres, monkeypatch):
    site.set(database=postgres.new_database())
    monkeypatch.setattr(controllers, "BEAT", 60)
    with site.db.write() as tx:
        controllers.beat(tx, "late", daemon=True)
        tx.exec_driver_sql("UPDATE controllers SET last_beat = 0")
    silent = controllers.silent_daemons

    def and_then_it_writes(tx):
        found = silent(tx)
        with site.db.write() as other:
            controllers.beat(other, "late", daemon=True)
        return found

    monkeypatch.setattr(controllers, "silent_daemons", and_then_it_writes)
    with local_runner.executor_for_command(
        load_site(site.config), site.db, print, dry_run=False
    ) as start:
        assert start is None


@pytest.mark.system
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has prlimit")
def test_a_real_daemon_whose_files_cannot_grow(site, chat):
    import resource

    with site.spawn("daemon", stderr=subprocess.DEVNULL) as daemon:
        site.record("site.loaded")
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        until(lambda: "running, but not working" in site.run("status").out)
        until(lambda: chat.heard)
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        site.record("daemon.outage")
        until(lambda: BACK in titles(chat))
        assert (titles(chat), site.run("status", "--json").json["trouble"]) == ([DOWN, BACK], [])
