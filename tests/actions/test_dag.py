"""Exchange 2010 in a DAG, through Exchange's own endpoint."""

import pytest

from remediator.lab.parts.databases import Copy, MailboxDatabase
from tests.actions.served import serve

pytestmark = pytest.mark.slow

OPEN = """
$session = New-PSSession -ConnectionUri http://EXCH01.lab.example/PowerShell/ `
    -ConfigurationName Microsoft.Exchange -Authentication Kerberos -Credential $Node.Credential
$shell = [PowerShell]::Create($session.Runspace).AddScript('Get-MailboxServer EXCH01')
try { $shell.Invoke() } catch { "$_" } finally { Remove-PSSession $session }
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serve("2010-dag", tmp_path_factory.mktemp("site"), culture="fi-FI") as served:
        yield served


@pytest.fixture
def site(served):
    return served.renewed()


def test_the_endpoint_refuses_script_text(site):
    assert "no-language mode" in site.fleet.run("EXCH01", OPEN)


@pytest.mark.parametrize(
    ("copy", "why"),
    [
        (Copy("FailedAndSuspended"), "DB2 that is FailedAndSuspended"),
        (Copy(copy_queue=10), "DB2 that is behind"),
        (Copy(index="Crawling"), "index is Crawling"),
    ],
)
def test_one_unfit_copy_refuses_the_whole_move(site, copy, why):
    site.lab.databases["DB2"].copies["EXCH02"] = copy
    assert why in site.refusal("cluster.move")


def test_a_member_in_maintenance_is_not_chosen(site):
    site.lab["EXCH02"].management.databases.activation_policy = "Blocked"
    assert "EXCH02 is blocked" in site.refusal("cluster.move")


def test_the_plan_reports_a_backup_and_a_database_that_must_stay(site):
    site.lab.databases["DB1"].backing_up = True
    site.lab.databases["Archive"] = MailboxDatabase(copies={"EXCH01": Copy("Mounted")})
    plan = site.plan("cluster.move")
    assert plan.data == {
        "from": "EXCH01",
        "to": "EXCH02",
        "databases": ["DB1", "DB2"],
        "targets": {"DB1": "EXCH02", "DB2": "EXCH02"},
    }
    assert not any("PreferenceMoveFrequency" in note for note in plan.notes)
    assert "A backup of DB1 is running, and may fail." in plan.notes
    assert "Archive has no other copy, and stays on EXCH01." in plan.notes


def test_a_database_that_does_not_mount_stops_the_move(site):
    site.lab.databases["DB1"].copies["EXCH02"].mounts = False
    summary = site.fail("cluster.move", timeout="200ms")
    assert summary.endswith("Up: DB2 on EXCH01. Down: DB1 on EXCH02 (Dismounted).")


def test_an_undo_leaves_off_a_role_that_was_off_before(site):
    management = site.lab["EXCH01"].management
    management.mailbox_tracking = False
    (undo,) = site.plan("tracking.set", enabled=False).undo
    site.lab.mail.tracking = False
    site.do(undo.action, **undo.parameters)
    assert (site.lab.mail.tracking, management.mailbox_tracking) == (True, False)


def test_a_failed_copy_is_resumed_though_2010_says_nothing_of_its_disk(site):
    site.lab.databases["DB1"].activate("EXCH02")
    site.server.management.databases.fail("DB1")
    assert "disk has" not in site.do("database.diagnose").summary
    assert "which is Healthy" in site.do("database.resume").summary
    assert "Exchange 2013 or 2016" in site.plan("database.reseed_index").reason
