"""Finds PowerShell for the lab, and fetches it from conda-forge where none is installed."""

import asyncio
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from remediator.model.errors import UserError

Progress = Callable[[str], object]


def find_pwsh(progress: Progress | None = None) -> Path:
    """The `pwsh` on PATH, or else a cached copy. `progress` is called if one must be fetched."""
    if found := shutil.which("pwsh"):
        return Path(found)
    return _fetched(None, progress) / "powershell" / ("pwsh.exe" if os.name == "nt" else "pwsh")


def find_windows_pwsh(progress: Progress | None = None) -> Path:
    """The 64-bit Windows build, to be run under Wine."""
    return next(_fetched("win-64", progress).rglob("pwsh.exe"))


def _fetched(platform: str | None, progress: Progress | None) -> Path:
    prefix = user_cache_path("remediator", ensure_exists=True) / f"pwsh-{platform or 'native'}"
    # Written last, so that an interrupted fetch is begun again.
    complete = prefix / ".complete"
    with FileLock(f"{prefix}.lock"):
        if not complete.exists():
            if progress:
                progress(f"Fetching PowerShell from conda-forge, once, into {prefix}")
            shutil.rmtree(prefix, ignore_errors=True)
            try:
                asyncio.run(_install(prefix, platform, show_progress=progress is not None))
            # rattler's errors have no common base class.
            except Exception as error:
                raise UserError(
                    f"Cannot fetch PowerShell from conda-forge: {error}\n"
                    "Install PowerShell 7 so that `pwsh` is on PATH, and try again."
                ) from error
            complete.touch()
    return prefix


async def _install(prefix: Path, platform: str | None, *, show_progress: bool) -> None:
    import rattler
    from rattler.package import BuildString

    subdir = rattler.Subdir(platform) if platform else rattler.Subdir.current()
    records = await rattler.solve(
        ["conda-forge"],
        ["powershell >=7.4,<8"],
        platforms=[subdir, "noarch"],
        virtual_packages=(
            [
                rattler.GenericVirtualPackage(
                    rattler.PackageName("__win"), rattler.Version("10"), BuildString("0")
                )
            ]
            if platform
            else rattler.VirtualPackage.detect()
        ),
    )
    await rattler.install(records, prefix, platform=subdir, show_progress=show_progress)
