import pytest

from tests.teams.shop import Shop


@pytest.fixture
def shop(tmp_path):
    with Shop(tmp_path).served() as served:
        yield served
