import pytest

from tests.imports.sites import ImportingSite


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return ImportingSite(tmp_path, {})
