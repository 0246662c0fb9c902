"""Tier 2: the Windows build of PowerShell under Wine, with no stand-ins."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from remediator.lab.winrm.endpoint import Endpoint
from tests.releasing import Releaser, write_site
from tests.wine.prefix import Wine, inventory


@pytest.fixture(scope="session")
def wine():
    if not shutil.which("wine"):
        missing = pytest.fail if os.environ.get("CI") else pytest.skip
        missing("Wine is not installed; on Debian, apt-get install wine wine64")
    # Not under tmp_path, which pytest keeps: a prefix is 700 MB.
    with (
        tempfile.TemporaryDirectory(prefix="wine-") as folder,
        Wine(Path(folder)) as wine,
        Endpoint(wine.command, env=wine.env) as endpoint,
    ):
        nodes = inventory(endpoint.port, endpoint.username, endpoint.password)
        with Releaser(write_site(Path(folder), nodes), "WINE") as wine.node:
            wine.build_holder()
            yield wine
