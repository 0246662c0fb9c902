import pytest

from tests.postgres import postgres_server
from tests.releases.kept import Kept


@pytest.fixture(scope="package")
def postgres():
    with postgres_server() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.system)])
def old(request, tmp_path):
    """A site whose state 0.1.0 left with a run in every phase. Nothing has opened it since."""
    on_postgres = request.param == "postgresql"
    url = request.getfixturevalue("postgres").new_database() if on_postgres else None
    with Kept(tmp_path, url) as kept:
        yield kept
