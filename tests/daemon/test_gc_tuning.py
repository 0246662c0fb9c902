import gc
import sys
import weakref
from itertools import count
from types import SimpleNamespace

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


def test_what_is_frozen_is_looked_at_only_once_a_settled_daemon_has_grown(old_garbage):
    collector, garbage = old_garbage
    kept = [[] for _ in range(sys.getallocatedblocks() // 3)]
    collector.collect_if_due()
    collector._settled_at = 0
    collector.collect_if_due()
    assert garbage()
    kept += [[] for _ in range(sys.getallocatedblocks() // 3)]
    collector.collect_if_due()
    assert not garbage()


@pytest.mark.parametrize(("longest_pause", "frozen"), [(3600, False), (-1, True)])
def test_what_survives_a_collection_is_frozen_if_that_took_long(monkeypatch, longest_pause, frozen):
    monkeypatch.setattr(gc_tuning, "LONGEST_PAUSE", longest_pause)
    monkeypatch.setattr(gc_tuning, "MIDDLE_COLLECTIONS", 1)
    with gc_tuning.own_collector() as collector:
        loop = Loop()
        gone = weakref.ref(loop)
        gc.collect(1)
        collector.collect_if_due()
        del loop
        gc.collect(1)
        collector.collect_if_due()
        assert bool(gone()) == frozen
    assert not gc.get_freeze_count()


@pytest.mark.parametrize(("waited", "collected"), [(2, False), (5, True)])
def test_after_a_long_collection_the_next_comes_sooner(monkeypatch, waited, collected):
    """Twelve seconds made work for three times the intended pause, so the next is due in four."""
    cpu = count(step=3 * gc_tuning.INTENDED_PAUSE)
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now, thread_time=lambda: next(cpu))
    monkeypatch.setattr(gc_tuning, "time", clock)
    monkeypatch.setattr(gc_tuning, "MIDDLE_COLLECTIONS", 1)
    with gc_tuning.own_collector() as collector:
        gc.collect(1)
        clock.now += 12
        collector.collect_if_due()
        loop = Loop()
        gone = weakref.ref(loop)
        del loop
        clock.now += waited
        collector.collect_if_due()
        assert (gone() is None) == collected
