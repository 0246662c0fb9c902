import platform
import subprocess
import sys

import pytest

from remediator.daemon import process

resource = pytest.importorskip("resource", reason="Windows has no such limit")


def test_the_limit_on_open_files_is_raised_as_far_as_is_allowed():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1000, before[1]))
    try:
        process.allow_many_files()
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
    assert soft in (hard, process.MOST_FILES)


THREADS_THAT_ALLOCATE = """
import ctypes, sys, threading
from remediator.daemon import process
if sys.argv[1:]:
    process.use_one_heap()
together = threading.Barrier(4)
for _ in range(3):
    threading.Thread(target=lambda: (bytearray(10_000), together.wait())).start()
together.wait()
ctypes.CDLL(None).malloc_stats()
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has these heaps")
def test_threads_share_one_heap():
    def heaps(*arguments):
        command = [sys.executable, "-c", THREADS_THAT_ALLOCATE, *arguments]
        return subprocess.run(command, capture_output=True, text=True).stderr.count("Arena")

    assert heaps() > heaps("shared") == 1


HOLES_IN_THE_HEAP = """
import psutil
from remediator.daemon import gc_tuning
with gc_tuning.own_collector() as collector:
    blocks = [b"x" * 50_000 for _ in range(2000)]
    kept = blocks[::100] + blocks[-1:]
    del blocks
    before = psutil.Process().memory_info().rss
    collector.collect_if_due()
    print(before - psutil.Process().memory_info().rss)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is asked")
def test_holes_in_the_heap_are_returned_to_the_system():
    returned = subprocess.check_output([sys.executable, "-c", HOLES_IN_THE_HEAP])
    assert int(returned) > 50_000 * 2000 / 2
