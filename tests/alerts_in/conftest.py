import pytest

from tests.alerts_in.site import AlertSite


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with AlertSite(tmp_path_factory.mktemp("alerts")).served() as served:
        yield served


@pytest.fixture
def own_site(tmp_path):
    """For a test that counts what the whole state holds."""
    with AlertSite(tmp_path).served() as served:
        yield served
