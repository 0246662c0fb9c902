import pytest

from tests.postgres import postgres_server


@pytest.fixture(scope="package")
def postgres():
    with postgres_server() as server:
        yield server
