import pytest

from remediator.lab.winrm.endpoint import Endpoint
from remediator.model.secrets import reference
from remediator.remote.fleet import Fleet
from tests.remote.support import node_at, site_of


@pytest.fixture
def endpoint(pwsh):
    """A node of the test's own, to be broken."""
    with Endpoint(pwsh) as endpoint:
        yield endpoint


@pytest.fixture
def fleet(endpoint):
    with Fleet(site_of(node_at(endpoint))) as fleet:
        yield fleet


@pytest.fixture(scope="session")
def warm(pwsh):
    """A fleet whose sessions many tests share. OLD is reached via N1."""
    with Endpoint(pwsh) as endpoint:
        token = reference("${REMOTE_TEST_TOKEN}")
        node = node_at(endpoint, cluster="mail", vars={"token": token, "log_path": "D:\\logs"})
        old = node_at(endpoint, "OLD", via="N1", address="old.example", password="hop-pässword")
        with Fleet(site_of(node, old)) as fleet:
            fleet.endpoint = endpoint
            yield fleet
