"""A commit that seems to fail is tried again, and its events are still handed on just once."""

import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from sqlalchemy.exc import OperationalError

from remediator.config.load import load_site
from remediator.model.facts import Event
from remediator.remote.events import Batch
from remediator.watch.recorder import Recorder
from tests.harness import TestSite

CUT = OperationalError("COMMIT", None, ConnectionResetError())


@pytest.mark.parametrize(("committed", "handed_on_by"), [(True, "C1"), (False, "C2")])
def test_an_event_whose_copy_a_peer_stores_between_two_tries(tmp_path, committed, handed_on_by):
    nodes = {name: {"cluster": "mail"} for name in ("C1", "C2")}
    site = TestSite(tmp_path, {"nodes": nodes, "clusters": {"mail": {"group": "EVS"}}})
    inventory, handed_on, now = load_site(site.config).inventory, [], time.time()

    def record(node, db, stopping):
        event = Event(node, "Application", "App", 1, now, computer="C1", raw_time=now, record=7)
        stored = Recorder(inventory, node, db, stopping).record_batch(Batch([event], computer=node))
        handed_on.extend(node for _ in stored)

    @contextmanager
    def cut_once():
        flaky.write = site.db.write
        with site.db.write() as tx:
            yield tx
            if not committed:
                raise CUT
        raise CUT

    flaky = SimpleNamespace(write=cut_once, now=site.db.now)
    record("C1", flaky, SimpleNamespace(wait=lambda _: record("C2", site.db, threading.Event())))
    assert handed_on == [handed_on_by]
    assert sorted(row.standing for row in site.rows("events")) == ["copy", "counted"]
