import time
from types import SimpleNamespace

import pytest

from remediator.config import secret_vault
from remediator.model import secret_stores
from remediator.remote import accounts
from tests.vault import vault_server


@pytest.fixture
def clock(monkeypatch):
    """Add to `skipped` to move the stores and the accounts on in time."""
    clock = SimpleNamespace(skipped=0, monotonic=lambda: time.monotonic() + clock.skipped)
    for module in (secret_stores, secret_vault, accounts):
        monkeypatch.setattr(module, "time", clock)
    return clock


@pytest.fixture(scope="package")
def vault():
    with vault_server(tls=True) as server:
        yield server
