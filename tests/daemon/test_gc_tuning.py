import gc
import sys
import weakref

import pytest

from remediator.daemon import gc_tuning


class Loop:
    def __init__(self):
        self.me = self


@pytest.fixture
def old_garbage():
    """A collector, and a reference cycle that is too old for any but a full collection."""
    loop = Loop()
    gc.collect()
    with gc_tuning.own_collector() as collector:
        gone = weakref.ref(loop)
        del loop
        yield collector, gone


def test_a_full_collection_waits_until_memory_has_grown(old_garbage):
    collector, garbage = old_garbage
    kept = [[] for _ in range(max(sys.getallocatedblocks() // 3, 200_000))]
    del kept
    collector.collect_if_due()
    assert garbage()
    kept = [[] for _ in range(sys.getallocatedblocks() // 3)]
    collector.collect_if_due()
    assert kept
    assert not garbage()


def test_one_is_made_in_time_even_so(old_garbage, monkeypatch):
    collector, garbage = old_garbage
    monkeypatch.setattr(gc_tuning, "LONGEST", -1)
    collector.collect_if_due()
    assert not garbage()
