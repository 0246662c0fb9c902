"""A session grows old, so only a full collection, which stops a daemon, would free its cycles."""

import gc
import threading
import weakref
from concurrent.futures import Future

import pytest
import requests
from pypsrp.powershell import RunspacePool
from tenacity import RetryCallState
from urllib3.connection import HTTPConnection

from remediator.model.facts import Probe
from remediator.remote import session
from remediator.remote.connection import Connection
from remediator.remote.errors import Unknown
from remediator.remote.watch import Watch
from tests.remote.support import COUNT, count, until

KINDS = {
    HTTPConnection,
    Connection,
    RunspacePool,
    requests.Session,
    requests.adapters.HTTPAdapter,
    RetryCallState,
    Future,
}


def living():
    return weakref.WeakSet(each for each in gc.get_objects() if type(each) in KINDS)


@pytest.mark.parametrize("tried_again", [False, True])
def test_a_call_that_breaks_is_freed_with_no_collection(endpoint, fleet, tmp_path, tried_again):
    others, used, cut = living(), weakref.WeakSet(), threading.Event()
    given = {"Folder": str(tmp_path), "Wait": True}

    def cut_once_running():
        if count(tmp_path) and not cut.is_set():
            used.update(living() - others)
            assert {type(each) for each in used} == KINDS
            cut.set()
            endpoint.cut_connections()
            (tmp_path / "go").touch()

    gc.disable()
    try:
        if tried_again:
            probe = Probe("one", given, script=f"{COUNT} | Out-Null; 1")
            assert fleet.sample("N1", probe, target="N1", stop=cut_once_running).value == 1
        else:
            with pytest.raises(Unknown, match="connection"):
                fleet.run("N1", COUNT, given, stop=cut_once_running)
        assert cut.is_set()
        until(lambda: not used)
    finally:
        gc.enable()


def test_a_session_that_has_gone_cold_is_freed_and_its_shell_closed_later(endpoint, fleet):
    others = living()
    fleet.skew("N1")
    work = living() - others
    assert work
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(session, "MAX_IDLE", 0)
        Watch(fleet, "N1", [], {}, [], wait=1)
        until(lambda: not work)
    fleet.close()
    until(lambda: not endpoint.shells)
