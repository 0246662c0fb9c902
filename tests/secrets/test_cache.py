"""A store is asked seldom, and never holds anybody for longer than its timeout."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from remediator.model.secret_stores import AT_ONCE, NotRead, Store, StoreDown, waiting_until
from tests.harness import until


class Source:
    def __init__(self):
        self.asked, self.answers, self.error = [], threading.Event(), None
        self.answers.set()
        self.store = Store(self.read, timeout=600, cache=60, settings=None)

    def read(self, path):
        self.asked.append(path)
        if path.startswith("slow"):
            self.answers.wait()
        if self.error:
            raise self.error
        return f"{path} {len(self.asked)}"


@pytest.fixture
def source(clock):
    source = Source()
    yield source
    source.answers.set()


def test_a_secret_is_kept_for_as_long_as_cache_says(source, clock):
    assert source.store.get("a") == "a 1"
    clock.skipped += 50
    assert source.store.get("a") == "a 1"
    clock.skipped += 10
    assert source.store.get("a") == "a 2"
    assert source.store.get("a", max_age=0) == "a 3"


def test_a_thousand_nodes_share_one_lookup_and_another_path_does_not_wait(source):
    source.answers.clear()
    with ThreadPoolExecutor(100) as threads:
        got = [threads.submit(source.store.get, "slow") for _ in range(1000)]
        until(lambda: source.asked)
        assert source.store.get("quick") == "quick 2"
        source.answers.set()
    assert {each.result() for each in got} == {"slow 2"}
    assert source.asked == ["slow", "quick"]


def test_only_a_few_paths_are_read_at_once(source):
    source.answers.clear()
    with ThreadPoolExecutor(30) as threads:
        got = [threads.submit(source.store.get, f"slow{number}") for number in range(30)]
        until(lambda: len(source.store._lookups) == 30 and len(source.asked) >= AT_ONCE)
        at_once = len(source.asked)
        source.answers.set()
    assert at_once == AT_ONCE and all(each.result() for each in got)


@pytest.mark.parametrize(("error", "asked"), [(NotRead, ["b", "c"]), (StoreDown, ["b"])])
def test_a_failure_is_not_asked_again_at_once(source, clock, error, asked):
    source.store.get("a")
    source.error = error("no")
    for path in "bcbcbc":
        with pytest.raises(NotRead, match="no"):
            source.store.get(path)
    assert source.store.get("a") == "a 1"
    assert source.asked[1:] == asked
    source.error, clock.skipped = None, 5
    assert source.store.get("c")


def test_an_answer_that_never_ends_is_given_up_and_later_asked_again(source, clock):
    source.answers.clear()
    with ThreadPoolExecutor(1) as threads:
        waiting = threads.submit(source.store.get, "slow")
        until(lambda: source.asked)
        clock.skipped += 602
        assert "did not answer in 10m" in str(waiting.exception())
    source.answers.set()
    clock.skipped += 5
    assert source.store.get("slow") == "slow 2"


def test_work_that_is_stopped_does_not_wait(source):
    source.answers.clear()
    stopping = threading.Event()
    stopping.set()
    with waiting_until(stopping), pytest.raises(NotRead, match="was stopped"):
        source.store.get("slow")


def test_an_unforeseen_error_is_not_quoted(source):
    source.error = ValueError("hunter2")
    with pytest.raises(NotRead, match=r"failed with ValueError$"):
        source.store.get("a")
