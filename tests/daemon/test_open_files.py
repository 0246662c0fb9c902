import pytest

from remediator.daemon import open_files

resource = pytest.importorskip("resource", reason="Windows has no such limit")


def test_the_limit_on_open_files_is_raised_as_far_as_is_allowed():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1000, before[1]))
    try:
        open_files.raise_limit()
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)
    assert soft in (hard, open_files.MOST)
