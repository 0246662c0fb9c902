"""What has grown old is freed without a full collection, which would stop a whole daemon."""

import gc
import threading
import weakref
from concurrent.futures import Future

import pytest
import requests
from pypsrp.powershell import RunspacePool
from tenacity import Retrying

from remediator.remote.connection import Connection
from remediator.remote.errors import Unknown
from tests.remote.support import COUNT, count, until

KINDS = {
    Connection,
    RunspacePool,
    requests.Session,
    requests.adapters.HTTPAdapter,
    Retrying,
    Future,
}


def living():
    return weakref.WeakSet(each for each in gc.get_objects() if type(each) in KINDS)


def test_a_call_that_breaks_leaves_nothing_old_behind(endpoint, fleet, tmp_path):
    others, old, cut = living(), weakref.WeakSet(), threading.Event()

    def age_and_cut():
        if count(tmp_path) and not cut.is_set():
            old.update(living() - others)
            assert {type(each) for each in old} == KINDS
            gc.freeze()
            cut.set()
            endpoint.cut_connections()

    def all_freed():
        gc.collect()  # Of what is younger.
        return not old

    try:
        with pytest.raises(Unknown, match="connection"):
            fleet.run("N1", COUNT, {"Folder": str(tmp_path), "Wait": True}, stop=age_and_cut)
        assert cut.is_set()
        until(all_freed)
    finally:
        gc.unfreeze()
