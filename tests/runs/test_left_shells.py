"""The shells of a controller that was killed are deleted by the next, and no others are."""

import pytest

from remediator.common.background import Supervisor
from remediator.config.load import load_site
from remediator.engine.shell_records import StoredShells
from remediator.lab.winrm.endpoint import Endpoint
from remediator.remote.fleet import Fleet
from tests.harness import PATIENCE, until
from tests.remote.support import scripted
from tests.runs.playbooks import HOLD, by_hand, manual, marks, step, touch, watched

pytestmark = pytest.mark.slow


@pytest.fixture
def endpoint(pwsh):
    with Endpoint(pwsh) as endpoint:
        yield endpoint


@pytest.mark.parametrize("winrm_2", [False, True])
def test_a_killed_commands_shell_makes_room_and_a_strangers_is_left(site, endpoint, winrm_2):
    endpoint.limits.shells, endpoint.service.chooses_ids = 2, winrm_2
    site.add(manual(step("param($Folder) 1", risk="low"), step()))
    with Fleet(load_site(site.config)) as stranger:
        stranger.run("PRINT01", "1")
        theirs = set(endpoint.shells)
        with site.spawn("--playbook", "fix", "--node", "PRINT01", "--wait"):
            site.pending()
        assert len(endpoint.shells) == 2
        assert (by_hand(site, "--yes").json["outcome"], marks(site)) == ("done", 1)
        assert (set(endpoint.shells), site.rows("shells")) == (theirs, [])


def test_a_killed_daemons_change_keeps_its_shell_until_it_is_settled(site, endpoint):
    site.add(watched(step(f"{HOLD}; Remove-Item (Join-Path $Folder fault)", risk="low")))
    site.add(manual(step("param($Folder) 1", risk="low"), name="other"))
    site.set(policy={"mode": "act"})
    touch(site, "fault")
    with site.spawn("daemon"):
        # The change has taken the watch's shell, and the watch has opened another.
        until(lambda: marks(site) and len(endpoint.shells) >= 2)
    first = set(endpoint.shells)
    # This one only asks for the receipt, so none of its shells can hold the change.
    with site.spawn("daemon"):
        until(lambda: len(set(endpoint.shells) - first) >= 2)
    second = set(endpoint.shells) - first
    with site.daemon():
        until(lambda: not second & set(endpoint.shells))
        assert set() < first & set(endpoint.shells) < first
        touch(site, "go")
        assert site.outcome() == "resolved"
    assert by_hand(site, playbook="other").code == 0
    assert (marks(site), list(endpoint.shells), site.rows("shells")) == (1, [], [])


def test_a_controller_that_was_taken_for_dead_starts_no_change_in_its_old_shell(site, endpoint):
    frozen, other = (StoredShells(site.db, name, Supervisor()) for name in ("frozen", "other"))
    with frozen, other, Fleet(load_site(site.config), frozen) as fleet:

        def process():
            return fleet.apply(scripted(fleet, "$PID", node="PRINT01"), timeout=PATIENCE).output

        before = process()
        assert process() == before
        assert other.add("new", "PRINT01", 180, for_changes=False) == list(endpoint.shells)
        assert process() not in (before, "")
