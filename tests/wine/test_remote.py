"""The wrappers, on the Windows build of PowerShell and Win32's own file sharing."""

import pytest

from remediator.lab.winrm.endpoint import Endpoint
from remediator.model.plans import Status
from remediator.remote.fleet import Fleet
from tests.remote.support import AWKWARD, count, counting, echoed, node_at, scripted, site_of

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def fleet(wine):
    with (
        Endpoint(wine.command, env=wine.env) as endpoint,
        Fleet(site_of(node_at(endpoint))) as fleet,
    ):
        yield fleet


def test_parameters_arrive_unchanged(fleet):
    assert echoed(fleet) == AWKWARD


@pytest.mark.parametrize(
    ("script", "status", "summary"),
    [
        ("'a'; break", "applied", ""),
        ("'a'; exit 3", "failed", "exit code 3"),
        ("'a'; throw 'no good'", "failed", "no good"),
        (r"'a'; Get-Item C:\nowhere", "failed", "nowhere"),
    ],
)
def test_how_a_script_ends(fleet, script, status, summary):
    result = fleet.apply(scripted(fleet, script), timeout=120)
    assert (result.status, result.output) == (status, "a")
    assert summary in result.summary


def test_a_receipt_is_held_and_then_answers(wine, fleet):
    folder = wine.drive / "counting"
    folder.mkdir()
    change = counting(fleet, r"C:\counting", wait=True)
    fleet.apply(change, timeout=120, stop=lambda: count(folder))
    assert fleet.inquire(change).status == Status.RUNNING
    (folder / "go").touch()
    assert fleet.apply(change, timeout=120).output == fleet.inquire(change).output == "counted"
    assert count(folder) == 1
    assert list(wine.drive.glob("users/*/AppData/Local/Remediator/receipts/*.receipt"))
