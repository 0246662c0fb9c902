import os
import signal
from pathlib import Path

import pytest

from remediator.lab.powershell import find_pwsh
from tests import speedups

# With the kerberos extra installed, `negotiate` would ask this computer's own realm for a ticket.
os.environ["KRB5_CONFIG"] = str(Path(__file__).with_name("krb5.conf"))
os.environ.pop("SUDO_USER", None)
# A shell's background job ignores Ctrl-C, and so would every command that a test starts from it.
signal.signal(signal.SIGINT, signal.default_int_handler)
speedups.tune_powershell()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "pwsh" in item.fixturenames and not item.get_closest_marker("quick"):
            item.add_marker("slow")


def pytest_collection_finish():
    speedups.collect_garbage_less_often()


def pytest_runtest_setup(item):
    speedups.choose_for(item.nodeid.removeprefix("tests/"))


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    from tests.scheduling import Scheduler  # `make floors` has no xdist.

    return Scheduler(config, log) if config.getoption("dist") == "loadfile" else None


@pytest.fixture(scope="session")
def pwsh():
    """The path of a real PowerShell. A test that uses it is `slow`, unless marked `quick`."""
    return find_pwsh()


@pytest.fixture(scope="session")
def shared():
    """The folder of outside material, such as real event logs, that is not in the repository."""
    beside = Path(__file__).resolve().parents[2] / "shared"
    folder = Path(os.environ.get("REMEDIATOR_SHARED", beside))
    if not folder.is_dir():
        pytest.skip(f"{folder} does not exist; set REMEDIATOR_SHARED to the shared material")
    return folder
