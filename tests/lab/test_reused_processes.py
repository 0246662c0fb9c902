"""The tests' short cut of opening a shell in the process of one that was closed."""

import threading
from contextlib import closing

import pytest

from remediator.common.threads import in_background
from remediator.lab.winrm.endpoint import Endpoint
from remediator.lab.winrm.shells import Shell
from remediator.model.plans import Status
from remediator.remote.accounts import Accounts
from remediator.remote.connection import Connection
from remediator.remote.fleet import Fleet
from remediator.remote.orphans import NoRecords, Orphans
from tests.remote.support import count, counting, node_at, site_of, until


@pytest.fixture
def endpoint(pwsh):
    with Endpoint(pwsh) as endpoint:
        yield endpoint


def delete(endpoint, shell):
    orphans = Orphans("N1", NoRecords())
    orphans.add(shell, 600)
    with closing(Connection(node_at(endpoint), Accounts())) as connection:
        orphans.close(connection)


def test_the_next_shell_gets_the_process_of_a_closed_one(endpoint):
    site = site_of(node_at(endpoint))
    with Fleet(site) as fleet:
        first = fleet.run("N1", "$PID")
    until(lambda: not endpoint.shells)
    with Fleet(site) as fleet:
        assert fleet.run("N1", "$PID") == first


def test_a_late_second_delete_of_a_shell_does_not_end_the_next_one(endpoint, tmp_path, monkeypatch):
    """Two sessions that open together each delete the shell that a dead controller left."""
    began, let_go, empty = threading.Event(), threading.Event(), Shell.empty

    def late_the_first_time(shell):
        if not began.is_set():
            began.set()
            let_go.wait()
        return empty(shell)

    monkeypatch.setattr(Shell, "empty", late_the_first_time)
    site = site_of(node_at(endpoint))
    with Fleet(site) as dead, Fleet(site) as fleet:
        dead.run("N1", "1")
        [left] = endpoint.shells
        late = in_background(lambda: delete(endpoint, left))
        until(began.is_set)
        delete(endpoint, left)
        change = counting(fleet, tmp_path, wait=True)
        applying = in_background(lambda: fleet.apply(change, timeout=120))
        until(lambda: count(tmp_path))
        let_go.set()
        late.result(120)
        (tmp_path / "go").touch()
        assert applying.result(120).status == Status.APPLIED
