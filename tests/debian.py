"""A part of a Debian package that is too large to install, or that would add a service."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock
from platformdirs import user_cache_path


def unpacked(package, part):
    """The path of the file or folder `part`. The package is fetched once, into the user's cache."""
    missing = pytest.fail if os.environ.get("CI") else pytest.skip
    cache = user_cache_path("remediator", ensure_exists=True)
    kept = cache / package
    with FileLock(f"{kept}.lock"), tempfile.TemporaryDirectory(dir=cache) as work:
        if not kept.exists():
            if not shutil.which("apt-get"):
                missing(f"There is no apt-get with which to fetch {package}.")
            fetch = ["apt-get", "download", package]
            fetched = subprocess.run(fetch, cwd=work, capture_output=True, text=True)
            if fetched.returncode:
                missing(f"Cannot fetch {package}; try `apt-get update`. {fetched.stderr}")
            subprocess.run(["dpkg-deb", "-x", *Path(work).glob("*.deb"), work], check=True)
            Path(work, part).rename(kept)
    return kept
