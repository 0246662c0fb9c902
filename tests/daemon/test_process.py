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
