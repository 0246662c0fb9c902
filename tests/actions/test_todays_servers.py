"""The playbooks for today's servers, and the actions and probes that they are made of."""

import math
import os
import time

import pytest

from remediator.lab.base import Part
from remediator.model.plans import Status
from tests.actions.served import serve
from tests.actions.story import Story

pytestmark = pytest.mark.slow

MB = 2**20


@pytest.fixture(scope="module")
def modern(tmp_path_factory):
    with serve("2019-dag", tmp_path_factory.mktemp("site"), culture="fi-FI") as served:
        yield served


@pytest.fixture
def on(modern):
    modern.renewed()
    modern.lab.delegates = True
    modern.server = modern.lab["EXCH01"]
    return modern


def old_file(path, size=MB, days=30):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)
    os.utime(path, (time.time() - days * 86400,) * 2)
    return path


def test_a_crashed_service_is_started(on):
    story = Story(on, "crashed-service")
    on.services.crash("Spooler")
    assert story.triggers()
    assert story.run() is None
    assert story.verified()
    assert on.journal() == [("service manager", "start", "Spooler")]


def test_a_crash_that_windows_recovers_from_is_left_to_it(on):
    story = Story(on, "crashed-service")
    params = ["Print Spooler", "1", "60000", "1", "Restart the service"]
    on.server.log_event("System", "Service Control Manager", 7031, "error", params)
    assert not story.triggers()


def test_a_pool_that_iis_stopped_is_started(on):
    story = Story(on, "stopped-app-pool")
    on.server.iis.add("Other").state = "Stopped"
    on.server.iis.fail(on.server.iis.add("Bob's shop"))
    assert story.triggers()
    assert not story.verified()
    assert story.run() is None
    assert story.verified()
    assert on.journal() == [("iis", "start", "Bob's shop")]


def test_pools_that_cannot_be_started(on):
    del on.services.all["w3svc"], on.services.all["was"]
    assert "does not have IIS 7" in on.refusal("iis.pool_start", name="Shop")
    pool = on.server.iis.add("Shop")
    assert on.plan("iis.pool_start", name="shop").status == "nothing_to_do"
    assert "does not exist" in on.refusal("iis.pool_start", name="Blog")
    assert "cannot be the name" in on.refusal("iis.pool_start", name="*")
    pool.state, pool.keeps_failing = "Stopped", True
    assert "told to start, and is Stopped" in on.fail("iis.pool_start", name="Shop")
    assert on.journal() == [("iis", "start", "Shop")]


def test_a_pool_whose_account_could_not_log_on_is_fixed_only_once_it_has_a_worker(on):
    story = Story(on, "stopped-app-pool")
    pool = on.server.iis.add("Shop")
    on.server.iis.add("Shop 2").has_worker = True
    on.server.iis.refuse_identity(pool)
    assert story.triggers()
    assert story.run() is None
    assert on.journal() == [("iis", "start", "Shop")]
    assert not story.verified()
    assert on.sample("iis.pool_running", name="Shop", worker=True).value is None
    pool.has_worker = True
    assert story.verified()


@pytest.mark.parametrize("still_takes", [0, 1.5])
def test_a_pool_that_is_stopping_at_the_plan_is_started_once_it_has_stopped(on, still_takes):
    pool = on.server.iis.add("Shop")
    on.server.iis.fail(pool, stop_takes=math.inf)
    plan = on.plan("iis.pool_start", name="Shop")
    pool.stops_at = time.time() + still_takes
    assert on.apply(plan).status == Status.APPLIED
    assert pool.state == "Started"


def test_a_pool_is_started_once_iis_accepts_control_messages(on):
    pool = on.server.iis.add("Shop")
    pool.state, pool.refuses_starts = "Stopped", 2
    on.do("iis.pool_start", name="Shop")
    assert on.journal() == [("iis", "start", "Shop")]


def test_the_wait_for_a_pool_ends_with_the_reason(on):
    pool = on.server.iis.add("Shop")
    on.server.iis.fail(pool, stop_takes=math.inf)
    assert "is still Stopping" in on.fail("iis.pool_start", name="Shop", wait="300ms")
    pool.state, pool.refuses_starts = "Stopped", math.inf
    assert "0x80070425" in on.fail("iis.pool_start", name="Shop", wait="300ms")
    assert not on.journal()


def test_free_space(on):
    on.server.disks.mounted[r"C:\Databases\DB1"] = (200 * 2**30, 5 * 2**30)
    sample = on.sample("disk.free_percent")
    assert (sample.value, sample.detail) == (60, "C: has 60.0 of 100.0 GB free")
    assert on.sample("disk.free_percent", drive="c").value == 60
    assert on.sample("disk.free_percent", drive=r"C:\Databases\DB1").value == 2.5
    assert on.sample("disk.free_percent", drive="Q:").value is None


@pytest.mark.parametrize("name", ["filling-disk", "transport-disk-pressure"])
def test_a_full_disk_is_cleaned(on, name):
    disks = on.server.disks
    disks.size, disks.used = 100 * MB, 50 * MB
    story = Story(on, name, folders=[str(disks.folder)])
    assert not story.triggers()
    log = old_file(disks.folder / "W3SVC1" / "u_ex240101.log", 45 * MB)
    assert story.triggers()
    assert "No folder is named" in Story(on, name).run()
    assert story.run() is None
    assert story.verified()
    assert not log.exists()


def test_only_old_files_of_the_names_given_go_and_never_a_databases(on, tmp_path):
    root = on.server.disks.folder / "logs [1]"
    gone = [old_file(root / "20240101.log", 1000), old_file(root / "deep" / "er" / "app.LOG", 1000)]
    kept = [
        old_file(root / "new.log", 1, days=13),
        old_file(root / "notes.txt"),
        old_file(root / "app.log1"),
        old_file(root / "exchange" / "E0000001A2F.log", 1),
        old_file(root / "exchange" / "beside.log"),
        old_file(root / "queue" / "mail.que"),
        old_file(root / "queue" / "beside.log"),
        old_file(root / "other" / "j500002A.log"),
        old_file(root / "sql" / "sales_log.ldf"),
        old_file(root / "sql" / "beside.log"),
        old_file(tmp_path / "outside.log"),
    ]
    (root / "link").symlink_to(tmp_path)
    plan = on.plan("disk.clean", folders=[str(root)], older_than="14d")
    assert plan.risk == "medium"
    assert plan.changes[0].startswith("Delete for good 2 files (0.0 MB) named *.log")
    assert sum("belongs to a database" in note for note in plan.notes) == 4
    assert all(path.exists() for path in gone)
    assert on.apply(plan).summary == "Deleted 2 files (0.0 MB)."
    assert [path for path in gone + kept if path.exists()] == kept


def test_a_file_that_was_not_approved_is_not_deleted(on):
    folder = on.server.disks.folder
    first = old_file(folder / "a.log")
    plan = on.plan("disk.clean", folders=[str(folder)], older_than="14d")
    old_file(folder / "b.log")
    assert on.apply(plan).status == Status.STALE
    assert first.exists()


@pytest.mark.parametrize("mode", ["writer", "open"])
def test_a_file_that_looks_old_and_is_in_use_is_not_deleted(on, mode):
    folder = on.server.disks.folder
    closed, held = old_file(folder / "closed.log"), old_file(folder / "held.log")
    on.server.locks.hold("w3wp", mode=mode, file=held)
    plan = on.plan("disk.clean", folders=[str(folder)], older_than="14d")
    assert plan.changes[0].startswith("Delete for good 1 file ")
    assert "held.log' because it is being used" in plan.notes[0]
    assert on.apply(plan).status == Status.APPLIED
    assert (closed.exists(), held.exists()) == (False, True)
    assert on.plan("disk.clean", folders=[str(folder)], older_than="14d").status == "nothing_to_do"


def test_a_file_that_is_opened_or_written_while_others_are_deleted_is_kept(on):
    folder = on.server.disks.folder
    first = old_file(folder / "first.log")
    opened, written = (old_file(folder / "below" / name) for name in ("opened.log", "written.log"))

    class Application(Part):
        def tick(self, now):
            if not first.exists() and not on.server.locks.holders:
                on.server.locks.hold("w3wp", mode="writer", file=opened)
                written.write_text("A new line.")

    Application(on.server)
    summary = on.do("disk.clean", folders=[str(folder)], older_than="14d").summary
    assert summary.startswith("Deleted 1 file (1.0 MB). Left alone: 2 files")
    assert opened.exists()
    assert written.exists()


def test_folders_and_ages_that_are_refused(on):
    folder = str(on.server.disks.folder)
    for given, age, reason in [
        (on.server.disks.folder.anchor, "36500d", "whole disk"),
        ("logs", "14d", "full path"),
        (f"{folder}*", "14d", "full path"),
        (f"{folder}{os.sep}..", "14d", "in full"),
        (folder, "1h", "younger than a day"),
    ]:
        assert reason in on.refusal("disk.clean", folders=[given], older_than=age)
