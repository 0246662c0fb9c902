from contextlib import closing

import pytest

from tests.approvals.conftest import no_proxy  # noqa: F401
from tests.pagerduty import PagerDuty
from tests.paging.support import Desk, Hook
from tests.servicenow import ServiceNow


@pytest.fixture(autouse=True)
def pager():
    """In every test, so that none can reach PagerDuty itself."""
    with PagerDuty() as pager:
        yield pager


@pytest.fixture
def snow():
    with ServiceNow() as snow:
        yield snow


@pytest.fixture
def hook():
    with Hook() as hook:
        yield hook


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    with closing(desk.db):
        yield desk
