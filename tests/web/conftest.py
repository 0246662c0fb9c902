import threading

import pytest

from remediator import report
from tests.harness import PATIENCE
from tests.web.console import Console


@pytest.fixture(scope="module")
def console(tmp_path_factory):
    with Console(tmp_path_factory.mktemp("console")).served() as served:
        yield served


@pytest.fixture
def own_console(tmp_path):
    """For a test that uses up its address's attempts, or counts what the whole state holds."""
    with Console(tmp_path).served() as served:
        yield served


class SlowReport:
    """The real report, which is not begun until it is released."""

    def __init__(self):
        self._released, self._build, self.begun = threading.Event(), report.build, []

    def build(self, *arguments, **options):
        self.begun.append(arguments)
        self._released.wait(PATIENCE)
        return self._build(*arguments, **options)

    def release(self):
        self._released.set()


@pytest.fixture
def slow_report(monkeypatch):
    slow = SlowReport()
    monkeypatch.setattr(report, "build", slow.build)
    yield slow
    slow.release()
