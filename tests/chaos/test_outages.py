"""A full disk, a lost database, and controllers that die or freeze, with the shipped timings."""

import re
import resource
import signal
import subprocess
from contextlib import ExitStack

import pytest

from remediator.lab.winrm.endpoint import Endpoint
from tests.harness import TestSite, node_entry, until
from tests.runs.playbooks import CURE, HOLD, marks, step, touch, watched

pytestmark = pytest.mark.system


@pytest.fixture
def site(pwsh, tmp_path):
    with Endpoint(pwsh) as endpoint:
        endpoint.limits.shells = 30
        (tmp_path / "spool").mkdir()
        node = node_entry(endpoint, tmp_path / "receipts", vars={"folder": str(tmp_path / "spool")})
        yield TestSite(tmp_path, {"nodes": {"PRINT01": node}}, policy={"mode": "act"})


def ready_to_apply(site):
    """Approved, and held back only by a probe that reads unknown until the file `go` is there."""
    playbook = watched()
    unless_hidden = (
        "if ((Test-Path $Folder/hide) -and -not (Test-Path $Folder/go)) { throw 'hid' };"
    )
    probe = playbook["probes"]["fault"]
    probe["script"] = probe["script"].replace(") ", f") {unless_hidden} ", 1)
    site.add(playbook)
    touch(site, "fault")


def approve_but_hold(site):
    site.pending()
    touch(site, "hide")
    site.answer("approve")
    site.record("run.waiting")


def complains(daemon, times):
    """Each complaint is one more try, by the engine itself, that changed nothing."""
    lines = (x for x in daemon.stderr if re.search(rb"(r-\w+|Every run) waits for the database", x))
    for _ in range(times):
        next(lines)


def test_with_the_disk_full_nothing_is_changed_until_there_is_room(site):
    ready_to_apply(site)
    with site.spawn("daemon", stderr=subprocess.PIPE) as daemon:
        approve_but_hold(site)
        # No file may grow past its first byte: every write fails, as on a full disk.
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        touch(site, "go")
        complains(daemon, 3)
        assert marks(site) == 0
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        assert (site.outcome(), marks(site)) == ("resolved", 1)


def test_with_the_database_gone_nothing_is_changed_until_it_is_back(site, postgres):
    site.set(database=postgres.new_database())
    ready_to_apply(site)
    with site.spawn("daemon", stderr=subprocess.PIPE) as daemon:
        approve_but_hold(site)
        postgres.stop()
        try:
            touch(site, "go")
            complains(daemon, 3)
            status = site.run("status")
            assert (marks(site), status.code, postgres.password in status.err) == (0, 2, False)
        finally:
            postgres.start()
        assert (site.outcome(), marks(site)) == ("resolved", 1)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_peer_takes_over_in_mid_apply_and_one_that_wakes_changes_nothing(site, postgres, blow):
    site.set(database=postgres.new_database())
    site.add(watched(step(HOLD, risk="low"), step(CURE, risk="low")))
    with ExitStack() as stack:
        daemons = {x.pid: x for x in (stack.enter_context(site.spawn("daemon")) for _ in range(2))}
        site.record("daemon.started", 2)
        touch(site, "fault")
        until(lambda: marks(site))
        [run] = site.rows("runs")
        struck = daemons[int(run.executor.split("-")[-2])]
        struck.send_signal(blow)
        until(lambda: site.rows("runs")[0].executor != run.executor)
        touch(site, "go")
        assert site.outcome() == "resolved"
        struck.send_signal(signal.SIGCONT)
        # It waits for its own apply before it stops, so by then it has done all that it would.
        struck.terminate()
        struck.wait()
    assert (marks(site), len(site.records("operation.sent")), len(site.rows("runs"))) == (2, 2, 1)
    assert site.run("audit", "verify").code == 0


def test_with_no_daemon_a_command_carries_out_its_own_run(site, postgres):
    site.set(database=postgres.new_database())
    site.add(watched())
    touch(site, "fault")
    ran = site.run("--playbook", "fix", "--node", "PRINT01", "--yes", "--json")
    assert (ran.json["outcome"], marks(site)) == ("resolved", 1)
