import pytest

from remediator.lab.winrm.endpoint import Endpoint
from tests.harness import TestSite
from tests.postgres import postgres_server


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr("remediator.daemon.periodic.LOOK_EVERY", 0.05)
    monkeypatch.setattr("remediator.store.pruning._BATCH_PAUSE", 0)


@pytest.fixture(scope="package")
def endpoint(pwsh):
    with Endpoint(pwsh) as endpoint:
        yield endpoint


@pytest.fixture(scope="package")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture
def site(tmp_path):
    """With no nodes."""
    return TestSite(tmp_path, {"nodes": {}})


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.system)])
def either(request, site, monkeypatch):
    """The site, on each database."""
    if request.param == "postgres":
        monkeypatch.setenv("DATABASE", request.getfixturevalue("postgres").new_database())
        site.set(database="${DATABASE}")
    yield site
    site.db.close()
